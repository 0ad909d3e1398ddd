// The file in which one process or thread notes what happens, and the means to hook a runner without harm.
//
// A session is one execution of a runner. Its folder holds a journal, in JSON lines, for each of its processes.
// runner/journals.py reads them, so a crash loses nothing that had been written.
'use strict';

const { closeSync, openSync, writeSync } = require('fs');
const Module = require('module');
const { join } = require('path');
const settings = require('./settings.cjs');

// Taken now, since tests replace the clock, and much else.
const { bigint: nanoseconds } = process.hrtime;
const { stringify } = JSON;

const SESSION = 'FLAKEBOARD_PROBE_SESSION';
const PARENT = 'FLAKEBOARD_PROBE_PARENT'; // the journal of the process whose tests started this one

const name = `${process.pid}-${nanoseconds()}`;
const parent = process.env[PARENT];
let session = process.env[SESSION];
/** @type {number | undefined} */
let descriptor;
let unwritten = '';

/** Microseconds, on a clock that all processes share. */
const now = () => Number(nanoseconds() / 1000n);
const sessionRunner = () => session?.split('-')[0];
const sessionFolder = () => join(settings.folder, 'reports', session ?? '');

/** @param {string} id */
function joinSession(id) {
  if (descriptor !== undefined) closeSync(descriptor);
  descriptor = undefined;
  session = process.env[SESSION] = id;
}

/**
 * @param {string} event
 * @param {object} [fields]
 */
function write(event, fields) {
  if (!session) return;
  unwritten += `${stringify({ event, at: now(), ...fields })}\n`;
  flush();
}

function flush() {
  try {
    descriptor ??= openSync(join(sessionFolder(), `${name}${parent ? `+${parent}` : ''}.jsonl`), 'a');
    if (unwritten) writeSync(descriptor, unwritten);
    unwritten = '';
  } catch {
    // A test has mocked the file system, so it goes with the next event. Or the run has ended.
    if (unwritten.length > 1e7) unwritten = '';
  }
}

const faults = new Set();

/**
 * Turns a fault of the probe's own into a gap in what is observed, and lets the tests go on.
 * @template {(...given: any[]) => any} F
 * @param {F} action
 * @returns {(...given: Parameters<F>) => ReturnType<F> | undefined}
 */
function guarded(action) {
  return (...given) => {
    try {
      return action(...given);
    } catch (/** @type {any} */ error) {
      if (!faults.has(error?.name)) write('gap', { code: `error:${error?.name}`, stack: error?.stack });
      faults.add(error?.name);
    }
  };
}

/**
 * Calls `notify` with the object whenever this method is about to be called on it. That adds no stack frame.
 * @param {any} prototype
 * @param {string} method
 * @param {(self: any) => void} notify
 */
function beforeUse(prototype, method, notify) {
  const real = prototype[method];
  const safely = guarded(notify);
  Object.defineProperty(prototype, method, {
    configurable: true,
    get() {
      safely(this);
      return real;
    },
    set(value) {
      Object.defineProperty(this, method, { value, configurable: true, enumerable: true, writable: true });
    },
  });
}

/**
 * The same, where the arguments are needed.
 * @param {any} owner
 * @param {string} method
 * @param {(given: any[], self: any) => void} notify
 */
function beforeCall(owner, method, notify) {
  if (typeof owner[method] !== 'function') return;
  const safely = guarded(notify);
  owner[method] = new Proxy(owner[method], {
    apply(real, self, given) {
      safely(given, self);
      return Reflect.apply(real, self, given);
    },
  });
}

/** @param {(request: string, loaded: any) => unknown} replace gives what `require` returns instead, if anything */
function afterLoad(replace) {
  const loader = /** @type {any} */ (Module);
  const safely = guarded(replace);
  loader._load = new Proxy(loader._load, {
    apply(real, self, given) {
      const loaded = Reflect.apply(real, self, given);
      return safely(given[0], loaded) ?? loaded;
    },
  });
}

module.exports = {
  PARENT,
  afterLoad,
  beforeCall,
  beforeUse,
  flush,
  guarded,
  joinSession,
  name,
  now,
  sessionFolder,
  sessionRunner,
  write,
};
