// Jest's main process: the session, the order of files, and all that fails a run besides its tests.
'use strict';

const { isAbsolute } = require('path');
const naming = require('./jest_names.cjs');
const { afterLoad, guarded, write } = require('./journal.cjs');
const session = require('./session.cjs');
const steering = require('./steering.cjs');

const RUNS_NO_TEST = ['listTests', 'showConfig', 'clearCache', 'init'];

const wrapped = new WeakSet();
/** @type {any} */
let watched;

/** @param {any} core what `@jest/core` exports */
function watchedCore(core) {
  if (typeof core?.runCLI !== 'function') return undefined;
  /** @type {(argv: any, ...rest: unknown[]) => Promise<unknown>} */
  const runCLI = (argv, ...rest) => {
    if (RUNS_NO_TEST.some((name) => argv?.[name])) return core.runCLI(argv, ...rest);
    guarded(begin)(argv);
    const running = core.runCLI(argv, ...rest);
    running.then(guarded(finish), (/** @type {unknown} */ error) => {
      guarded(session.error)('an error outside its tests, as from a global teardown', error);
    });
    return running;
  };
  watched ??= Object.create(core, { runCLI: { value: runCLI, enumerable: true } });
  return watched;
}

function begin(/** @type {any} */ argv) {
  if (session.isOpen) return write('stopped'); // a program that runs Jest twice has one exit code for both
  session.open('jest');
  if (argv.watch || argv.watchAll) write('watching');
  if (steering.isOneAtATime) Object.assign(argv, { runInBand: true, maxWorkers: undefined });
  afterLoad((request, loaded) => {
    if (request === '@jest/reporters') watchReporter(loaded.BaseReporter?.prototype);
    if (!isAbsolute(request) || session.isRunningTests) return;
    const { prototype } = loaded?.default ?? loaded ?? {};
    watchReporter(prototype);
    if (steering.isSteering && prototype?.sort && prototype.cacheResults) steerFiles(prototype);
  });
}

/** A reporter fails the run by giving an error, as for a coverage threshold. */
function watchReporter(/** @type {any} */ prototype) {
  const getLastError = prototype?.getLastError;
  if (typeof getLastError !== 'function' || wrapped.has(getLastError)) return;
  prototype.getLastError = function () {
    const error = getLastError.call(this);
    if (error) session.error('an error from a reporter, as for a coverage threshold', error.message ?? error);
    return error;
  };
  wrapped.add(prototype.getLastError);
}

function steerFiles(/** @type {any} */ sequencer) {
  const { sort } = sequencer;
  if (wrapped.has(sort)) return;
  sequencer.sort = function (/** @type {any[]} */ files) {
    const steered = (/** @type {any[]} */ sorted) =>
      steering.arrange(
        sorted.filter((file) => steering.isChosen(file.path)),
        (file) => [file.path, []],
      );
    const sorted = sort.call(this, files);
    return sorted.then ? sorted.then(steered) : steered(sorted);
  };
  wrapped.add(sequencer.sort);
}

function finish(/** @type {any} */ { results, globalConfig }) {
  const options = naming.optionsOf(globalConfig);
  session.failureCode = globalConfig.testFailureExitCode;
  for (const file of results.testResults) {
    const project = file.displayName?.name;
    const tests = file.testResults.map((/** @type {any} */ each) => [...each.ancestorTitles, each.title]);
    const names = naming.namesIn(options, file.testFilePath, project, tests[0]);
    for (const [place, { status, duration, failureMessages }] of file.testResults.entries()) {
      write('result', {
        forUnseenFile: true, // `--randomize` changes their places
        test: { file: file.testFilePath, project, titles: tests[place], place, junit: names(tests[place]) },
        outcome: status === 'passed' || status === 'failed' ? status : 'skipped',
        seconds: (duration ?? 0) / 1000,
        failure: status === 'failed' ? { text: failureMessages.join('\n\n') } : undefined,
      });
    }
    if (file.testExecError) {
      const junit = naming.ofFailedFile(options, file.testFilePath);
      write('error', {
        what: 'a test file that failed to run',
        junit,
        failure: { text: file.failureMessage },
      });
    }
  }
  const { snapshot } = results;
  if (snapshot.failure && (snapshot.unchecked || snapshot.filesRemoved)) session.error('obsolete snapshots');
  if (globalConfig.randomize) write('seed', { seed: String(globalConfig.seed) });
  if (!results.wasInterrupted) session.finish(results.numFailedTests);
  // Jest sets its own code only as the process exits.
  const checkCode = () => process.exitCode && session.error('an exit code that something else set');
  if (globalConfig.forceExit) checkCode();
  else process.prependListener('exit', checkCode);
}

module.exports = { watchedCore };
