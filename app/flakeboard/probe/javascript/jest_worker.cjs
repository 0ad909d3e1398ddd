// A process that runs Jest's test files. It listens to jest-circus through the file's environment.
'use strict';

const { readFileSync } = require('fs');
const { createRequire } = require('module');
const naming = require('./jest_names.cjs');
const { guarded, now, PARENT, write } = require('./journal.cjs');
const recorder = require('./recorder.cjs');
const session = require('./session.cjs');
const settings = require('./settings.cjs');
const steering = require('./steering.cjs');

/** @typedef {import('./recorder.cjs').Span} Span */

const KNOWN_MAJORS = [27, 28, 29, 30];
const MATCHERS = Symbol.for('$$jest-matchers-object');
const adapters = new WeakMap();
/** @type {object | undefined} */
let options;
let adapterPath = '';

/**
 * @param {any} loaded what `jest-circus/runner` exports
 * @param {string} path
 */
function watchedAdapter(loaded, path) {
  const adapter = loaded.default ?? loaded;
  if (typeof adapter !== 'function') return undefined;
  if (!adapters.has(adapter)) {
    const manifest = readFileSync(path.replace(/(build.)?runner(\.js)?$/, 'package.json'), 'utf8');
    const major = parseInt(JSON.parse(manifest).version, 10);
    if (!KNOWN_MAJORS.includes(major)) return undefined;
    adapterPath = path;
    adapters.set(adapter, (/** @type {any[]} */ ...given) => {
      const leave = guarded(watchFile)(major, given);
      const running = adapter(...given);
      if (leave) running.then(leave, leave);
      return running;
    });
  }
  return adapters.get(adapter);
}

/**
 * @param {number} major
 * @param {any[]} given
 */
function watchFile(major, [globalConfig, config, environment, , file]) {
  options ??= naming.optionsOf(globalConfig);
  session.isRunningTests = true;
  recorder.beginFile(() => environment.global.process.env);
  if (settings.observe) require('./assertions.cjs').countRequired();
  const listener = new Listener(file, config, major, environment);
  const hear = guarded((/** @type {any} */ event, /** @type {any} */ state) => listener.hear(event, state));
  const own = environment.handleTestEvent;
  environment.handleTestEvent = function (/** @type {any} */ event, /** @type {any} */ state) {
    const isLast = event.name === 'test_done'; // the environment may change the outcome
    if (!isLast) hear(event, state);
    const answer = own?.call(this, event, state);
    if (isLast && answer?.then) return answer.then(() => hear(event, state));
    if (isLast) hear(event, state);
    return answer;
  };
  return guarded(() => {
    session.isRunningTests = false;
    delete process.env[PARENT];
  });
}

/** @returns {string[]} */
const titlesOf = (/** @type {any} */ node) => (node.parent ? [...titlesOf(node.parent), node.name] : []);
/** @returns {any[]} */
const testsIn = (/** @type {any} */ node) => (node.children ? node.children.flatMap(testsIn) : [node]);

class Listener {
  /**
   * @param {string} file
   * @param {any} config of its project
   * @param {number} major
   * @param {any} environment
   */
  constructor(file, config, major, environment) {
    this.file = file;
    this.displayName = config.displayName?.name;
    this.project = this.displayName ?? `${config.testEnvironment} ${config.id ?? config.name}`;
    this.major = major;
    this.environment = environment;
    /** @type {Map<object, import('./recorder.cjs').Test>} */
    this.tests = new Map();
    /** @type {Map<object, Span>} */
    this.suites = new Map();
    /** @type {Map<object, {span: Span, at: number, before: number, after: number, failedTwice?: boolean}>} */
    this.running = new Map();
    /** @type {Map<any, object[]>} */
    this.declared = new Map();
    this.isAllConcurrent = false;
  }

  /** Jest resets this before it tells us that a test is done. */
  get assertions() {
    return this.environment.global[MATCHERS]?.state?.assertionCalls ?? 0;
  }

  /**
   * @param {any} event
   * @param {any} state
   */
  hear({ name, test, describeBlock: block }, state) {
    const attempt = this.running.get(test);
    if (name === 'run_start') this.start(state.rootDescribeBlock);
    else if (name === 'run_describe_start')
      this.suites.set(block, recorder.begin(this.suites.get(block.parent)));
    else if (name === 'run_describe_finish') this.endSuite(block);
    else if (name === 'test_start') this.beginAttempt(test);
    else if (name === 'test_fn_start') recorder.enterFunction();
    else if (name === 'run_finish') this.finish();
    else if (!attempt) return;
    else if (name === 'test_done' || name === 'test_skip' || name === 'test_todo')
      this.endAttempt(test, name);
    else {
      attempt.after = this.assertions;
      attempt.failedTwice ||= name === 'hook_failure' && test.errors.length > 1;
    }
  }

  start(/** @type {any} */ root) {
    const tests = testsIn(root);
    const names = naming.namesIn(options, this.file, this.displayName, tests[0] && titlesOf(tests[0]));
    for (const [place, test] of tests.entries()) {
      const titles = titlesOf(test);
      this.tests.set(test, { file: this.file, project: this.project, titles, place, junit: names(titles) });
    }
    // Before version 30, concurrent tests all start with their file, and run beside the others.
    this.isAllConcurrent = this.major < 30 && tests.some((test) => test.concurrent);
    if (steering.isSteering) this.steer(root);
  }

  steer(/** @type {any} */ node) {
    if (node.children) {
      this.declared.set(node, [...node.children]);
      steering.arrange(node.children, (child) => [this.file, titlesOf(child)]);
      for (const child of node.children) this.steer(child);
    } else if (!steering.isChosen(this.file, titlesOf(node))) {
      node.mode = 'skip';
    }
  }

  endSuite(/** @type {object} */ block) {
    const span = this.suites.get(block);
    if (span) recorder.end(span, { isSuite: true });
  }

  beginAttempt(/** @type {any} */ test) {
    const concurrent = this.isAllConcurrent;
    const span = recorder.begin(this.suites.get(test.parent), { test: this.tests.get(test), concurrent });
    this.running.set(test, { span, at: now(), before: this.assertions, after: this.assertions });
  }

  /**
   * @param {any} test
   * @param {string} event
   */
  endAttempt(test, event) {
    const attempt = this.running.get(test);
    if (!attempt) return;
    this.running.delete(test);
    recorder.end(attempt.span, { assertions: Math.max(0, attempt.after - attempt.before) });
    const hasFailed = event === 'test_done' && test.errors.length > 0;
    write('attempt', {
      test: this.tests.get(test),
      span: attempt.span.id,
      outcome: hasFailed ? 'failed' : event === 'test_done' ? 'passed' : 'skipped',
      seconds: (test.duration ?? (now() - attempt.at) / 1000) / 1000,
      failure: hasFailed ? { text: test.errors.map(textOf).join('\n\n') } : undefined,
      failedTwice: attempt.failedTwice,
    });
  }

  /** Reporters get the tests as they were declared, since jest-junit names a file after its first. */
  finish() {
    for (const [block, children] of this.declared) block.children.splice(0, Infinity, ...children);
    recorder.endFile();
  }
}

/** As Jest words it for reporters. */
function textOf(/** @type {any} */ entry) {
  const [error, origin] = Array.isArray(entry) ? entry : [entry];
  if (typeof error?.stack === 'string' && error.stack) return error.stack;
  if (error?.message) return String(error.message);
  const thrown = createRequire(adapterPath)('pretty-format').format(error, { maxDepth: 3 });
  const frames = /\n {4}at .*/s.exec(origin?.stack ?? '')?.[0] ?? '';
  return `Error: thrown: ${thrown}${frames}`;
}

module.exports = { watchedAdapter };
