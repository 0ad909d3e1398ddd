// Vitest's main process: the session, the order of files, and all that fails a run besides its tests.
'use strict';

const { readFileSync, realpathSync, writeFileSync } = require('fs');
const Module = require('module');
const { basename, dirname, join, relative, resolve } = require('path');
const { pathToFileURL } = require('url');
const { beforeCall, sessionFolder, write } = require('./journal.cjs');
const session = require('./session.cjs');
const settings = require('./settings.cjs');
const steering = require('./steering.cjs');
const { failureOf, testsIn, titlesOf } = require('./vitest_worker.cjs');

const KNOWN_MAJORS = [3, 4, 5];
const NODE_POOLS = ['forks', 'threads', 'vmForks', 'vmThreads'];
const UNTOUCHED = 113; // stands in for Vitest's exit code, so that it shows if anything else sets that
const { importModule } = settings.preloadModule.exports;

/** Vitest exports its main class only as a type, so it is taken from the chunk that holds it. */
async function watchVitest() {
  const entry = Module.createRequire(realpathSync(process.argv[1])).resolve('vitest/node');
  const chunk = /\.\/chunks\/cli-api[^'"]+/.exec(readFileSync(entry, 'utf8'))?.[0] ?? '';
  const exported = Object.values(await importModule(pathToFileURL(join(dirname(entry), chunk)).href));
  const { prototype } = exported.find((each) => each?.name === 'Vitest');
  const { version } = JSON.parse(readFileSync(join(dirname(entry), '../package.json'), 'utf8'));
  beforeCall(prototype, 'runFiles', (given, vitest) => {
    if (session.isOpen || vitest.config.mode === 'benchmark') return;
    session.open('vitest');
    watchRun(vitest);
    for (const project of vitest.projects) addRunner(project, version, dirname(entry));
    if (steering.isSteering) given[0] = steerFiles(vitest, given[0]);
  });
}

/**
 * Unlike a setup file, a runner's methods are no hooks that a test could notice or that could time out.
 * @param {any} project
 * @param {string} version
 * @param {string} dist Vitest's folder of code
 */
function addRunner({ config, vite }, version, dist) {
  const [major, minor] = version.split('.').map(Number);
  if (!KNOWN_MAJORS.includes(major) || config.browser?.enabled || !NODE_POOLS.includes(config.pool)) return;
  // By path: Vite remembers how it first resolved a name, and would rewrite the tests' own imports to match.
  const quoted = (/** @type {string} */ name) => JSON.stringify(join(dist, name).replaceAll('\\', '/'));
  const usual =
    major * 100 + minor > 400
      ? `{ TestRunner as Runner } from ${quoted('index.js')}`
      : `{ VitestTestRunner as Runner } from ${quoted('runners.js')}`;
  const source = `import ${config.runner ? `Runner from ${JSON.stringify(config.runner)}` : usual};
import { chai, expect } from ${quoted('index.js')};
import process from 'node:process';
export default process[Symbol.for('flakeboard.vitest')]?.(Runner, chai, expect) ?? Runner;
`;
  const digest = require('crypto').createHash('sha256').update(source).digest('hex').slice(0, 8);
  const path = join(realpathSync(sessionFolder()), `runner-${digest}.mjs`).replaceAll('\\', '/');
  writeFileSync(path, source);
  vite.config.server.fs.allow.push(path);
  config.runner = path;
}

/**
 * @param {any} vitest
 * @param {any[]} files
 */
function steerFiles(vitest, files) {
  const { sequence } = vitest.config;
  sequence.sequencer = class extends sequence.sequencer {
    async sort(/** @type {any[]} */ given) {
      return steering.arrange([...(await super.sort(given))], (file) => [file.moduleId, []]);
    }
  };
  for (const { config } of steering.isOneAtATime ? [vitest, ...vitest.projects] : []) {
    Object.assign(config, { fileParallelism: false, maxWorkers: 1, minWorkers: 1 });
  }
  return files.filter((file) => steering.isChosen(file.moduleId));
}

function watchRun(/** @type {any} */ vitest) {
  const { sequence } = vitest.config;
  if (sequence.shuffle && sequence.seed) write('seed', { seed: String(sequence.seed) });
  let hasFinished = false;
  beforeCall(vitest, 'report', ([event]) => {
    if (hasFinished || (event !== 'onTestRunEnd' && event !== 'onFinished')) return;
    hasFinished = true;
    finish(vitest);
  });
  const { reportCoverage } = vitest;
  vitest.reportCoverage = async (/** @type {unknown[]} */ ...given) => {
    const code = process.exitCode;
    process.exitCode = undefined;
    try {
      return await reportCoverage.apply(vitest, given);
    } finally {
      if (process.exitCode) session.error('a coverage threshold that was not met');
      process.exitCode ||= code;
    }
  };
  for (const project of new Set([...vitest.projects, vitest.coreWorkspaceProject])) {
    const teardown = project?._teardownGlobalSetup;
    if (!teardown) continue;
    project._teardownGlobalSetup = () => {
      const running = teardown.call(project);
      running.catch((/** @type {unknown} */ error) => session.error('an error in a global teardown', error));
      return running;
    };
  }
  if (settings.gate) beforeCall(vitest, 'exit', watchExitCode);
}

function watchExitCode() {
  const code = process.exitCode;
  if (code === UNTOUCHED) return;
  if (code) process.exitCode = UNTOUCHED;
  process.prependListener('exit', () => {
    if (process.exitCode === UNTOUCHED) process.exitCode = code;
    else if (process.exitCode) session.error('an exit code that something else set');
  });
}

function finish(/** @type {any} */ vitest) {
  const { root, dangerouslyIgnoreUnhandledErrors } = vitest.config;
  const options = vitest.reporters.find(
    (/** @type {any} */ each) => each.constructor.name === 'JUnitReporter',
  )?.options;
  let failed = 0;
  for (const file of vitest.state.getFiles()) {
    const names = namesIn(options ?? {}, root, file);
    for (const [place, test] of testsIn(file).entries()) {
      const { state, duration, errors } = test.result ?? {};
      const titles = titlesOf(test);
      if (state === 'fail') failed++;
      write('result', {
        test: {
          file: file.filepath,
          project: file.projectName || undefined,
          titles,
          place,
          junit: names(titles),
        },
        outcome: state === 'fail' ? 'failed' : state === 'pass' ? 'passed' : 'skipped',
        seconds: (duration ?? 0) / 1000,
        failure: state === 'fail' ? failureOf(errors, root) : undefined,
        ...(errors?.length ? evidenceOf(test, root) : {}),
      });
    }
    for (const suite of suitesIn(file).filter((each) => each.result?.errors?.length)) {
      const junit = suite === file ? names([file.name]) : { suites: names([]).suites };
      const failure = failureOf(suite.result.errors, root);
      write('error', { what: 'a file or suite that failed outside its tests', junit, failure });
    }
  }
  for (const error of dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors()) {
    write('error', { what: 'an unhandled error', failure: failureOf([error], root) });
  }
  if (!vitest.isCancelling) session.finish(failed);
  if (vitest.config.watch) write('enough'); // the runs that follow test other code
}

/**
 * What only the main process has of a failed test.
 * @param {any} test
 * @param {string} root
 */
function evidenceOf({ annotations = [], artifacts = [], logs = [], meta }, root) {
  /** @type {any[]} */
  const attached = [...annotations, ...artifacts].flatMap((each) => each.attachments ?? [each.attachment]);
  const paths = [meta?.failScreenshotPath, ...attached.map((each) => each?.path)];
  return {
    attachments: paths.filter((path) => path && !/^https?:/.test(path)).map((path) => resolve(root, path)),
    output: logs.map((/** @type {any} */ log) => log.content).join(''),
  };
}

/** @returns {any[]} */
const suitesIn = (/** @type {any} */ task) => (task.tasks ? [task, ...task.tasks.flatMap(suitesIn)] : []);

/**
 * The names that Vitest's JUnit reporter gives a file's tests.
 * @param {any} options
 * @param {string} root
 * @param {any} file
 */
function namesIn(options, root, file) {
  const filename = relative(root, file.filepath).replaceAll('\\', '/');
  const place = {
    filepath: file.filepath,
    basename: basename(filename),
    displayName: file.projectName ?? '',
  };
  /** @type {(template: any, values: Record<string, string>) => string | undefined} */
  const filled = (template, values) =>
    typeof template === 'function'
      ? template(values)
      : template?.replace(
          /\{(\w+)\}/g,
          (/** @type {string} */ all, /** @type {string} */ key) => values[key] ?? all,
        );
  const title = file.tasks.find((/** @type {any} */ task) => task.tasks)?.name ?? place.basename;
  const suite = filled(options.suiteNameTemplate, { ...place, filename, title }) ?? filename;
  const separator = options.ancestorSeparator ?? ' > ';
  return (/** @type {string[]} */ titles) => {
    const above = titles.slice(0, -1);
    const own = { classname: above.join(separator), suitename: above[0] ?? '', title: titles.at(-1) ?? '' };
    const values = { ...place, ...own, filename: file.name };
    return {
      suites: [suite],
      classname: filled(options.classnameTemplate, values) ?? options.classname ?? filename,
      name: filled(options.titleTemplate, values) ?? titles.join(separator),
      file: options.addFileAttribute ? filename : undefined,
    };
  };
}

// The class must be wrapped before Vitest starts, and importing it takes a while.
const loader = /** @type {any} */ (Module);
const { runMain } = loader;
loader.runMain = (/** @type {unknown[]} */ ...given) => {
  loader.runMain = runMain;
  const start = () => setImmediate(() => runMain(...given));
  watchVitest().then(start, start);
};
