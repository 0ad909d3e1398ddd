// Playwright's main process. A reporter gives the attempts, their attachments and the errors outside tests.
'use strict';

const { relative, resolve } = require('path');
const { stripVTControlCharacters } = require('util');
const { afterLoad, beforeCall, guarded, write } = require('./journal.cjs');
const { addressOf, steerSuite, suiteClassIn } = require('./playwright_suites.cjs');
const session = require('./session.cjs');
const settings = require('./settings.cjs');
const steering = require('./steering.cjs');

const isOn = (/** @type {string | undefined} */ value, /** @type {unknown} */ usual) =>
  value ? value !== '0' && value !== 'false' : Boolean(usual);

/** @type {any} */
let config;
/** @type {any} */
let rootSuite;
/** @type {Map<object, number>} */
const places = new Map();
/** @type {Set<string>} The servers that the main process met before the first test, as when it reuses one. */
const servers = new Set();

/** @returns {import('./recorder.cjs').Test} */
function describe(/** @type {any} */ test) {
  const [, project, title, ...titles] = test.titlePath();
  const options = config.reporter.find((/** @type {any} */ [name]) => name === 'junit')?.[1] ?? {};
  const { env } = process;
  const hasPrefix = isOn(env.PLAYWRIGHT_JUNIT_INCLUDE_PROJECT_IN_TEST_NAME, options.includeProjectInTestName);
  const fileRoot =
    env.PLAYWRIGHT_JUNIT_FILE_ROOT ?? resolve(config.configFile ?? '_', '..', options.fileRoot ?? '');
  const hasFile = isOn(env.PLAYWRIGHT_JUNIT_ADD_FILE_ATTRIBUTE, options.addFileAttribute);
  const junit = {
    suites: [title],
    classname: title,
    name: (project && hasPrefix ? `[${project}] ` : '') + titles.join(' › '),
    file: hasFile ? relative(fileRoot, test.location.file).replaceAll('\\', '/') : undefined,
    variant: project,
  };
  return { file: resolve(config.rootDir, title), project, titles, place: places.get(test) ?? 0, junit };
}

/** As its JUnit reporter words a failure. */
function failureOf(/** @type {any[]} */ errors) {
  const texts = errors.map((error) => error.stack || error.message || error.value || '');
  const text = texts.join('\n\n');
  if (!(Number(config?.version.split('.')[1]) >= 59)) return { text }; // earlier ones give no type or message
  const said = stripVTControlCharacters(errors[0].message || errors[0].value || '');
  const [, name, message] = /^(?:(\w+): )?(.*)/.exec(said) ?? [];
  const matcher = /expect\(.*?\)\.((?:not\.)?\w+)/.exec(said)?.[1];
  return { type: matcher ? `expect.${matcher}` : (name ?? 'Error'), message: message.trim(), text };
}

/** What the browser connects to cannot be seen, but a test that uses one goes to its project's `baseURL`. */
function serversOf(/** @type {any} */ test) {
  const address = test.parent.project()?.use.baseURL;
  if (!/^https?:\/\/\w/.test(address ?? '')) return [...servers];
  const { hostname, port, protocol } = new URL(address);
  return [...servers, `connected ${port || (protocol === 'https:' ? 443 : 80)} ${hostname} ${hostname}`];
}

const usesPlaywright = (/** @type {any} */ step) =>
  step.category === 'pw:api' || step.steps.some(usesPlaywright);

const listeners = {
  onBegin(/** @type {any} */ given, /** @type {any} */ suite) {
    [config, rootSuite] = [given, suite];
    write('unwatched', { folders: config.projects.map((/** @type {any} */ each) => each.outputDir) });
    for (const [place, test] of suite.allTests().entries()) {
      places.set(test, place);
      if (settings.list) write('attempt', { test: describe(test), outcome: 'skipped', seconds: 0 });
    }
  },

  onTestEnd(/** @type {any} */ test, /** @type {any} */ result) {
    const { status, errors, attachments } = result;
    if (status === 'interrupted') return;
    if (errors.some((/** @type {any} */ error) => error.message?.includes('worker process exited'))) {
      write('blocker', { why: 'Playwright ended abruptly' });
    }
    const isExpected = status === test.expectedStatus;
    const hasFailed = !isExpected && status !== 'skipped';
    const files = attachments.filter((/** @type {any} */ each) => each.path);
    const output = [...result.stdout, ...result.stderr].join('');
    const unexpectedPass = [{ message: 'Expected to fail, but passed.' }];
    write('attempt', {
      test: describe(test),
      span: `${result.workerIndex}:${test.id}`,
      worker: String(result.workerIndex),
      outcome: hasFailed ? 'failed' : status === 'passed' ? 'passed' : 'skipped',
      seconds: Math.max(result.duration, 0) / 1000,
      failure: hasFailed ? failureOf(errors.length ? errors : unexpectedPass) : undefined,
      output: hasFailed ? output : undefined,
      attachments: hasFailed ? files.map((/** @type {any} */ each) => resolve(each.path)) : undefined,
      notes: result.steps.some(usesPlaywright) ? serversOf(test) : undefined,
      failedTwice: errors.length > 1 && status !== 'timedOut', // a time-out also fails the action that it cut short
    });
  },

  onError(/** @type {any} */ error) {
    if (error.message?.startsWith('Error: No tests found')) return;
    write('error', {
      what: 'an error outside its tests, as from a global teardown',
      failure: failureOf([error]),
    });
  },

  onEnd(/** @type {any} */ { status }) {
    /** @type {any[]} */
    const tests = rootSuite?.allTests() ?? [];
    const failsOnFlaky = config?.failOnFlakyTests || process.argv.includes('--fail-on-flaky-tests');
    if (failsOnFlaky && tests.some((test) => test.outcome() === 'flaky')) {
      write('blocker', { why: 'Playwright also failed the run for a pass on a retry' });
    }
    // A failure also keeps the rest of a serial suite from running, and the projects that depend on its own.
    const ranAll = tests.every((test) => test.outcome() !== 'skipped' || test.expectedStatus === 'skipped');
    if ((status === 'passed' || status === 'failed') && (ranAll || settings.list)) {
      session.finish(tests.filter((test) => test.outcome() === 'unexpected').length);
    }
  },
};

class Reporter {
  constructor() {
    delete process.env.PW_TEST_REPORTER; // or a Playwright that a test starts would load it
    guarded(session.open)('playwright');
    for (const [name, listener] of Object.entries(listeners))
      Object.assign(this, { [name]: guarded(listener) });
    guarded(watchServers)();
  }

  printsToStdio() {
    return false;
  }
}

function watchServers() {
  if (!settings.observe) return;
  beforeCall(require('net').Socket.prototype, 'connect', (given) => {
    const note = !rootSuite && require('./watcher.cjs').connection(given);
    if (note) servers.add(note);
  });
}

/** A project that others depend on is run whole. Playwright adds it to the root in another way. */
function steerProjects(/** @type {any} */ prototype) {
  const dependencies = new WeakSet();
  beforeCall(prototype, '_prependSuite', ([suite]) => dependencies.add(suite));
  beforeCall(prototype, '_addSuite', ([project], parent) => {
    if (parent._type !== 'root' || dependencies.has(project)) return;
    if (settings.only) prune(project);
    steerSuite(project);
  });
}

function prune(/** @type {any} */ suite) {
  suite._entries = suite._entries.filter((/** @type {any} */ entry) =>
    entry._entries ? prune(entry) : settings.list || steering.isChosen(...addressOf(entry)),
  );
  return suite._entries.length > 0;
}

const words = process.argv.slice(2);
const isInteractive = process.env.PWTEST_WATCH || words.some((word) => /^--(ui|debug|list)\b/.test(word));
if (words[0] === 'test' && !isInteractive && !process.env.PW_TEST_REPORTER) {
  process.env.PW_TEST_REPORTER = settings.preload;
  settings.preloadModule.exports = Reporter;
  if (settings.list) process.argv.push('--list');
  if (steering.isOneAtATime) process.argv.push('--workers=1');
  if (steering.isSteering) {
    afterLoad((_request, loaded) => {
      const prototype = suiteClassIn(loaded);
      if (prototype) steerProjects(prototype);
    });
  }
}
