// node:test. With `--test`, the main process holds a `FileTest` for each file, and a child runs that file.
'use strict';

const { AsyncResource } = require('async_hooks');
const { readFileSync } = require('fs');
const { resolve } = require('path');
const { beforeCall, beforeUse, guarded, sessionRunner, write } = require('./journal.cjs');
const settings = require('./settings.cjs');

/** @typedef {import('./recorder.cjs').Span} Span */

const OUTSIDE_TESTS = /^(Error|Warning): .*(asynchronous activity|coverage)/s;
const MOST_OUTPUT = 20_000;
const { setImmediate } = globalThis;

const isFileChild = Boolean(process.env.NODE_TEST_CONTEXT) && sessionRunner() === 'node';
const entry = resolve(process.argv[1] ?? '.');
/** @type {WeakMap<object, Span>} */
const spans = new WeakMap();
/** @type {WeakMap<object, any>} */
const testOfContext = new WeakMap();
/** @type {WeakMap<object, number>} */
const places = new WeakMap();
/** @type {WeakMap<object, unknown>} */
const reportedErrors = new WeakMap();
/** @type {WeakMap<object, string>} */
const fileErrors = new WeakMap();
let declared = 0;
/** @type {any} */
let root;
/** @type {typeof import('./recorder.cjs')} */
let recorder;

const isHook = (/** @type {any} */ test) => test.constructor.name === 'TestHook';
const isSuite = (/** @type {any} */ test) => test.constructor.name === 'Suite';
const isFile = (/** @type {any} */ test) => test.constructor.name === 'FileTest';

/** @returns {string[]} */
const titlesOf = (/** @type {any} */ test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);

/** @returns {string} A helper may declare a test, but the file is the one that was run. */
function fileOf(/** @type {any} */ test) {
  if (isFile(test)) return resolve(test.name);
  if (!process.execArgv.includes('--test')) return entry;
  return test.parent?.parent ? fileOf(test.parent) : (test.loc?.file ?? entry); // without isolation
}

/** Before the test file loads, so that it gets the wrapped functions. */
function prepare(/** @type {string} */ source) {
  if (!settings.observe) return;
  recorder = require('./recorder.cjs');
  recorder.watch();
  const assertions = require('./assertions.cjs');
  assertions.countRequired();
  if (/^\s*import[\s{*'"]|\bimport\(['"](node:)?assert/m.test(source)) assertions.countImported();
}

/** Node does not export `Test`. But each is an `AsyncResource`, and sets this field as it is made. */
function awaitTests() {
  const made = guarded((/** @type {any} */ test) => {
    places.set(test, declared++);
    if (root || !test.parent) return;
    root = test.root ?? test.parent;
    watchRun(Object.getPrototypeOf(root), isFile(test) ? Object.getPrototypeOf(test) : undefined);
  });
  Object.defineProperty(AsyncResource.prototype, 'waitingOn', {
    configurable: true,
    set(value) {
      Object.defineProperty(this, 'waitingOn', {
        value,
        configurable: true,
        enumerable: true,
        writable: true,
      });
      made(this);
    },
  });
}

/**
 * @param {any} prototype of every test
 * @param {any} filePrototype if this process only starts files
 */
function watchRun(prototype, filePrototype) {
  if (!isFileChild) openSession(!filePrototype);
  if (settings.seed || settings.only || settings.list) steer(prototype);
  if (filePrototype) watchFiles(filePrototype);
  else watchTests(prototype);
}

/** @param {boolean} runsTests */
function openSession(runsTests) {
  const session = require('./session.cjs');
  session.open('node');
  session.isRunningTests = runsTests;
  if (process.execArgv.includes('--watch')) write('watching');
  let failed = 0;
  root.reporter.on('test:fail', (/** @type {any} */ { details, todo, skip }) => {
    const isOwn = details.type !== 'suite' && details.error?.failureType !== 'subtestsFailed';
    if (isOwn && todo === undefined && skip === undefined) failed++;
  });
  root.reporter.on('test:diagnostic', (/** @type {any} */ { message }) => {
    if (OUTSIDE_TESTS.test(message)) session.error('an error outside its tests', message);
  });
  session.beforeExit = () => root.reported && session.finish(failed);
  sampleReport().catch(() => {});
}

/** Versions of Node name tests differently in their JUnit report, so this one is asked for a sample. */
async function sampleReport() {
  const data = { name: 'a"b\nc', nesting: 0, file: 'sample', details: { duration_ms: 0 } };
  const events = ['test:start', 'test:pass'].map((type) => ({ type, data }));
  let sample = '';
  for await (const part of require('node:test/reporters').junit(/** @type {any} */ (events))) sample += part;
  write('sample', { sample });
}

function watchFiles(/** @type {any} */ prototype) {
  beforeCall(prototype, 'addToReport', ([{ type, data }], file) => {
    if (type !== 'test:stderr') return;
    fileErrors.set(file, `${fileErrors.get(file) ?? ''}${data.message}`.slice(-MOST_OUTPUT));
  });
  beforeUse(prototype, 'postRun', (file) => {
    const { error } = file;
    if (!error || (error.failureType === 'subtestsFailed' && error.exitCode === 1)) return;
    const junit = { suites: [], classname: 'test', name: file.name, file: fileOf(file) };
    const [failure, output] = [failureOf(error), fileErrors.get(file)];
    write('error', { what: 'a test file that failed outside its tests', junit, failure, output });
  });
}

function watchTests(/** @type {any} */ prototype) {
  recorder ??= require('./recorder.cjs');
  recorder.beginFile();
  const { getRunArgs } = prototype;
  const prepared = guarded((/** @type {any} */ test, /** @type {any} */ context) => {
    testOfContext.set(context, test);
    countContextAssertions(Object.getPrototypeOf(context));
  });
  prototype.getRunArgs = function () {
    const given = getRunArgs.call(this);
    prepared(this, given.ctx);
    return given;
  };
  // An attempt begins with its first `beforeEach`, or else with its own function.
  beforeUse(prototype, 'runInAsyncScope', (test) => {
    if (isSuite(test)) return;
    if (!isHook(test)) return spanOf(test) && recorder.enterFunction();
    spanOf(test.hookType === 'beforeEach' ? testOfContext.get(test.getRunArgs().ctx) : test.parentTest);
  });
  beforeUse(prototype, 'postRun', (test) => test.parent && conclude(test));
  // An uncaught error may still fail a test that has ended.
  beforeUse(prototype, 'finalize', (test) => reportedErrors.get(test) !== test.error && report(test));
  process.prependListener('exit', guarded(leaveFile));
}

/** @returns {Span | undefined} */
function spanOf(/** @type {any} */ test) {
  if (test && !spans.has(test)) {
    const described = test.parent && !isSuite(test) ? { test: describe(test) } : {};
    spans.set(test, recorder.begin(spanOf(test.parent), described));
  }
  return spans.get(test);
}

let countsContext = false;

function countContextAssertions(/** @type {any} */ prototype) {
  const real = Object.getOwnPropertyDescriptor(prototype, 'assert')?.get;
  if (countsContext || !real || !settings.observe) return;
  countsContext = true;
  const { counting } = require('./assertions.cjs');
  Object.defineProperty(prototype, 'assert', {
    get() {
      return counting(real.call(this));
    },
  });
}

/** @returns {import('./recorder.cjs').Test} */
function describe(/** @type {any} */ test) {
  const titles = titlesOf(test);
  const classname = test.getReportDetails ? classnameOf(test) : 'test';
  const junit = { suites: titles.slice(0, -1), classname, name: test.name, file: test.loc?.file };
  return { file: fileOf(test), titles, place: places.get(test) ?? 0, junit };
}

function classnameOf(/** @type {any} */ test) {
  const untimed = Object.create(test, { duration: { value: () => 0 } });
  return untimed.getReportDetails().details.classname ?? 'test';
}

const hasSubtests = (/** @type {any} */ test) =>
  test.subtests.some((/** @type {any} */ each) => !each.filtered);

function conclude(/** @type {any} */ test) {
  const span = spans.get(test);
  if (span) recorder.end(span, { isSuite: hasSubtests(test) });
  if (!reportedErrors.has(test)) report(test);
}

/** As in Node's JUnit report, whatever has subtests is a suite, and whatever has none is a test. */
function report(/** @type {any} */ test) {
  const { error } = test;
  reportedErrors.set(test, error);
  if (test.filtered) return;
  const hasFailed = error && !test.passed && !test.isTodo;
  if (hasSubtests(test)) {
    if (!hasFailed || error.failureType === 'subtestsFailed') return;
    const junit = { suites: titlesOf(test) };
    return write('error', {
      what: 'a suite that failed outside its tests',
      junit,
      failure: failureOf(error),
    });
  }
  const ended = test.endTime ?? process.hrtime.bigint();
  const isSkipped = test.skipped || test.isTodo || test.expectFailure;
  write('attempt', {
    test: describe(test),
    span: spans.get(test)?.id,
    replaces: true,
    outcome: hasFailed ? 'failed' : isSkipped ? 'skipped' : 'passed',
    seconds: test.startTime ? Number(ended - test.startTime) / 1e9 : 0,
    failure: hasFailed ? failureOf(error) : undefined,
  });
}

function failureOf(/** @type {any} */ error) {
  const { inspect } = require('util');
  const options = { colors: false, breakLength: Infinity };
  const text =
    guarded(() => inspect(error, options))() ?? inspect(error, { ...options, customInspect: false });
  return { type: error.failureType ?? error.code, message: String(error.message ?? ''), text };
}

function leaveFile() {
  const span = spans.get(root);
  if (span) recorder.end(span, { isSuite: true });
  recorder.endFile();
  for (const hook of root.hooks.after) {
    if (hook.error) write('error', { what: 'an error in an `after` hook', failure: failureOf(hook.error) });
  }
  if (!root.reported) write('stopped');
}

/** Siblings that are declared together are held back, and then started in the new order. */
function steer(/** @type {any} */ prototype) {
  const { arrange, isChosen, isOneAtATime } = require('./steering.cjs');
  const { start } = prototype;
  /** @type {Map<object, {test: any, go: (started: unknown) => void}[]>} */
  const held = new Map();
  /** @returns {[string, string[]]} */
  const address = (/** @type {any} */ test) => [fileOf(test), isFile(test) ? [] : titlesOf(test)];

  prototype.start = function () {
    if (isFile(this) && isOneAtATime) root.concurrency = 1;
    if (!isChosen(...address(this))) leaveOut(this);
    const { parent } = this;
    if (parent !== root && !isSuite(parent)) return start.call(this); // a step of its parent
    const siblings = held.get(parent) ?? [];
    if (!siblings.length) {
      held.set(parent, siblings);
      setImmediate(() => {
        held.delete(parent);
        for (const { test, go } of arrange(siblings, (each) => address(each.test))) go(start.call(test));
      });
    }
    return new Promise((go) => siblings.push({ test: this, go }));
  };
}

/** A suite is still entered, so that its tests are reported. */
function leaveOut(/** @type {any} */ test) {
  if (isSuite(test)) {
    test.hooks.before = [];
    test.hooks.after = [];
  } else {
    test.skipped = true;
    test.fn = () => {};
  }
}

function sourceOfEntry() {
  try {
    return readFileSync(entry, 'utf8');
  } catch {
    return '';
  }
}

const source = sourceOfEntry();
if (isFileChild || (!process.execArgv.includes('--test') && /['"]node:test['"]/.test(source)))
  prepare(source);
awaitTests();
