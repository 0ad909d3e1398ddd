// Under `run --gate`, notes what besides its tests made Jest, Vitest or Playwright fail. Their reports do not say.
//
// Node loads this file through NODE_OPTIONS, and Playwright as a reporter. Each runner that starts writes one
// note, which is a reason to excuse nothing. It is emptied only once the runner has ended with no other error.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');
const url = require('url');

const FOLDER = process.env.FLAKEBOARD_WITNESS_FOLDER;
const UNTOUCHED = 113; // stands in for Vitest's exit code, so that it shows if anything else sets that

class Note {
  constructor(runner) {
    this.runner = runner;
    this.problem = '';
    this.write(`${runner} ended abruptly, or with an error outside its tests`);
  }

  outsideTests() {
    this.because(`${this.runner} also had an error outside its tests, as from a global teardown`);
  }

  because(problem) {
    this.problem = this.problem || problem;
  }

  close() {
    this.write(this.problem);
  }

  write(text) {
    try {
      fs.writeFileSync(path.join(FOLDER, `${this.runner}-${process.pid}.witness`), text);
    } catch (error) {
      // `flakeboard run` has ended
    }
  }
}

function watchJest() {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== '@jest/core') return loaded;
    Module._load = load;
    return { ...loaded, __esModule: true, runCLI: (...given) => watchedRun(loaded.runCLI, given) };
  };
}

async function watchedRun(runCLI, given) {
  const note = new Note('Jest');
  const outcome = await runCLI(...given); // a global teardown's error comes out of here
  const { snapshot } = outcome.results;
  if (snapshot.failure && (snapshot.unchecked || snapshot.filesRemoved)) {
    note.because('Jest also failed the run for obsolete snapshots');
  }
  const conclude = () => {
    if (process.exitCode) note.outsideTests();
    note.close();
  };
  // Jest sets its own code only as the process exits.
  if (outcome.globalConfig.forceExit) conclude();
  else process.prependListener('exit', conclude);
  return outcome;
}

async function watchVitest(program) {
  const { resolve } = Module.createRequire(fs.realpathSync(program));
  const exported = async (name) => (await import(url.pathToFileURL(resolve(name)))).JUnitReporter;
  const { prototype } = (await exported('vitest/node')) || (await exported('vitest/reporters'));
  const hook = prototype.onTestRunEnd ? 'onTestRunEnd' : 'onFinished';
  const writeReport = prototype[hook];
  prototype[hook] = function (...given) {
    prototype[hook] = writeReport;
    watchVitestEnd(this.ctx);
    return writeReport.apply(this, given);
  };
}

function watchVitestEnd(vitest) {
  const note = new Note('Vitest');
  if (vitest.state.getUnhandledErrors().length && !vitest.config.dangerouslyIgnoreUnhandledErrors) {
    note.because('Vitest also caught an unhandled error');
  }
  const { close } = vitest; // before version 4, a global teardown's error comes out of here
  vitest.close = () => close.call(vitest).catch((error) => (note.outsideTests(), Promise.reject(error)));
  const code = process.exitCode;
  if (code) process.exitCode = UNTOUCHED;
  process.prependListener('exit', () => {
    if (process.exitCode === UNTOUCHED) process.exitCode = code;
    else if (process.exitCode) note.outsideTests();
    note.close();
  });
}

class PlaywrightReporter {
  constructor() {
    this.note = new Note('Playwright');
  }

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.failsOnFlaky = config.failOnFlakyTests || process.argv.includes('--fail-on-flaky-tests');
    this.suite = suite;
  }

  onError() {
    this.note.outsideTests();
  }

  onEnd({ status }) {
    if (status !== 'passed' && status !== 'failed') this.note.because('Playwright stopped before its last test');
    if (this.failsOnFlaky && this.suite.allTests().some((test) => test.outcome() === 'flaky')) {
      this.note.because('Playwright also failed the run for a pass on a retry');
    }
  }

  onExit() {
    this.note.close();
  }
}

module.exports = PlaywrightReporter;

const program = process.argv[1] || '';
if (FOLDER && /^(jest|test)(\.js)?$/.test(path.basename(program))) watchJest(); // react-scripts runs test.js
if (FOLDER && /^vitest(\.mjs)?$/.test(path.basename(program))) watchVitest(program).catch(() => {});
