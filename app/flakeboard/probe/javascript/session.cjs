// A runner's main process: it opens the session, notes errors outside tests, and asks the gate as it exits.
//
// The question is a file beside the session's folder, as with pytest. See probe/observer/excuser.py.
'use strict';

const { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } = require('fs');
const { inspect } = require('util');
const { beforeCall, guarded, joinSession, now, sessionFolder, write } = require('./journal.cjs');
const settings = require('./settings.cjs');

const LONGEST_WAIT_MICROSECONDS = 600e6; // in case `flakeboard run` has been killed
const POLL_MILLISECONDS = 20;

const session = {
  isOpen: false,
  /** The exit code that stands for failed tests. */
  failureCode: 1,
  /** While tests run in this process, their runner deals with uncaught errors. */
  isRunningTests: false,
  /** @type {(() => void) | undefined} Once the process's own listeners have heard that it exits. */
  beforeExit: undefined,

  /** @param {string} runner */
  open(runner) {
    session.isOpen = true;
    joinSession(`${runner}-${Date.now()}000000-${process.pid}`);
    mkdirSync(sessionFolder(), { recursive: true });
    write('session', { runner, node: process.versions.node, started: Date.now() });
    watchExit();
  },

  /**
   * @param {string} what as in "Jest also had ..."
   * @param {any} [error]
   */
  error(what, error) {
    const text =
      typeof error === 'string' ? error : error && (error.stack || error.message || inspect(error));
    write('error', { what, failure: { text: text || what } });
  },

  /**
   * The runner has got through its tests.
   * @param {number} failed how many of them, by its own count
   */
  finish(failed) {
    write('finish', { failed });
  },
};

function watchExit() {
  const events = /** @type {any} */ (process);
  let hasEnded = false;
  const end = guarded((/** @type {unknown} */ given) => {
    if (hasEnded) return;
    hasEnded = true;
    session.beforeExit?.();
    const code = Number(given ?? process.exitCode ?? 0);
    write('exit', { code });
    if (!(settings.gate && code && code === session.failureCode && isExcused())) return;
    process.exitCode = 0;
    return true;
  });

  // A listener would not do: runners set their code in listeners that they add later.
  events.emit = new Proxy(events.emit, {
    apply(emit, self, given) {
      const isUncaught = given[0] === 'uncaughtExceptionMonitor' || given[0] === 'unhandledRejection';
      if (isUncaught && !session.isRunningTests) guarded(session.error)('an uncaught error', given[1]);
      const answer = Reflect.apply(emit, self, given);
      if (given[0] === 'exit') end(process.exitCode ?? given[1]);
      return answer;
    },
  });
  // For a listener that calls `process.exit` itself.
  beforeCall(events, 'reallyExit', (given) => {
    if (end(given[0])) given[0] = 0;
  });
}

function isExcused() {
  const base = sessionFolder();
  const question = `${base}.question`;
  const pause = new Int32Array(new SharedArrayBuffer(4));
  writeFileSync(`${base}.draft`, '1');
  renameSync(`${base}.draft`, question);
  const deadline = now() + LONGEST_WAIT_MICROSECONDS;
  while (existsSync(question) && now() < deadline) Atomics.wait(pause, 0, 0, POLL_MILLISECONDS);
  rmSync(question, { force: true }); // a late answer then fails, so both sides agree
  return existsSync(`${base}.excused`);
}

module.exports = session;
