// Decides what this process is to the run, and loads only the part of the probe that it needs.
'use strict';

const { afterLoad, guarded, PARENT, sessionRunner } = require('./journal.cjs');
const settings = require('./settings.cjs');

const VITEST = /[/\\]vitest([/\\]vitest\.mjs)?$/;
const PLAYWRIGHT = /[/\\](playwright|(playwright|@playwright[/\\][\w-]+)[/\\]cli\.js)$/;

function start() {
  const threads = require('worker_threads');
  const program = process.argv[1] ?? '';
  if ((process.env.PYTEST_CURRENT_TEST ?? null) !== settings.pytest) return; // a child of a pytest test
  if (!threads.isMainThread && !threads.parentPort) return; // the thread of a module loader
  if (process.env[PARENT]) return require('./recorder.cjs').recordChild();

  const runner = sessionRunner();
  if (runner === 'vitest') require('./vitest_worker.cjs');
  if (!threads.isMainThread) return runner === 'jest' ? watchForJest() : undefined;
  if (runner === 'playwright' && process.send && /playwright.lib/.test(program))
    require('./playwright_worker.cjs');
  else if (VITEST.test(program)) require('./vitest.cjs');
  else if (PLAYWRIGHT.test(program)) require('./playwright.cjs');
  else {
    require('./node_test.cjs');
    if (!process.env.NODE_TEST_CONTEXT) watchForJest();
  }
}

/** Many programs start Jest: react-scripts, Nx, the Angular CLI. */
function watchForJest() {
  afterLoad((request, loaded) => {
    if (request === '@jest/core') return require('./jest.cjs').watchedCore(loaded);
    if (/[/\\]jest-circus[/\\](build[/\\])?runner(\.js)?$/.test(request) && sessionRunner() === 'jest') {
      return require('./jest_worker.cjs').watchedAdapter(loaded, request);
    }
  });
}

guarded(start)();
