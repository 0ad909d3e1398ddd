// Decides which test each act belongs to, in a process that runs tests.
//
// A span is a stretch of time with one owner: an attempt, or a suite while its own hooks run. A suite's files and
// servers belong to all its tests. Its assertions and its changes to the environment belong to none.
'use strict';

const journal = require('./journal.cjs');
const settings = require('./settings.cjs');

const MOST_NOTES = 5000; // bounds the memory and time that a test which walks a huge tree can cost
const WORKING_DIRECTORY = 'working directory';
const SET_BY_RUNNERS = /^(FLAKEBOARD_PROBE|VITEST|JEST_|NODE_TEST_|PW_|PWTEST_|PLAYWRIGHT_)/;
const { cwd } = process;

/**
 * @typedef {Record<string, string | undefined>} State Values stay in memory. Only names come out.
 *
 * @typedef {object} Span
 * @property {string} id
 * @property {Span} [parent]
 * @property {Set<string>} notes
 * @property {number} assertions
 * @property {State} [state] as an attempt found it
 * @property {boolean} [overlaps] with a span that is neither above nor below it
 *
 * @typedef {object} Leak
 * @property {string} span
 * @property {string} name
 * @property {string} [before]
 * @property {string} [value]
 * @property {boolean} [undone] by a suite's hook
 * @property {boolean} [met] by the function of a later test
 *
 * @typedef {object} Test
 * @property {string} file absolute
 * @property {string[]} titles of its suites, and its own
 * @property {number} place among its file's tests, as they are declared
 * @property {string} [project]
 * @property {{suites: string[], classname: string, name: string, file?: string, variant?: string}} [junit]
 */

/** @type {Span[]} */
const open = [];
let spans = 0;
let environment = () => process.env;
/** @type {State | undefined} */
let first;
/** @type {State | undefined} */
let latest;
/** @type {Leak[]} */
let leaks = [];

/** @returns {Span | undefined} */
const owner = () => (open.at(-1)?.overlaps ? undefined : open.at(-1));

/** @param {() => NodeJS.ProcessEnv} [variables] for tests that have their own */
function beginFile(variables = () => process.env) {
  environment = variables;
  process.env[journal.PARENT] = environment()[journal.PARENT] = journal.name;
  watch();
}

function watch() {
  if (settings.observe) require('./watcher.cjs').watch(owner, note);
}

/**
 * A change counts as a leak only now, since a suite's hook may yet undo it, or the next test's `beforeEach`.
 * @param {string} [tidied] a span after which the runner would have cleaned up, had a test followed
 */
function endFile(tidied) {
  const last = leaks.length ? settle() : {};
  const lasts = (/** @type {Leak} */ { name, before }) =>
    last[name] !== before && last[name] !== first?.[name];
  const left = leaks.filter((leak) => !leak.undone && leak.span !== tidied && (leak.met || lasts(leak)));
  if (left.length) journal.write('leaks', { leaks: left.map(({ span, name }) => [span, name]) });
  leaks = [];
  first = latest = undefined;
  open.length = 0;
  journal.flush();
}

/**
 * @param {Span | undefined} parent
 * @param {{test?: Test, id?: string, concurrent?: boolean, isAttempt?: boolean}} [options]
 */
function begin(parent, { test, id, concurrent, isAttempt = Boolean(test) } = {}) {
  /** @type {Span} */
  const span = { id: id ?? `${journal.name}:${++spans}`, parent, notes: new Set(), assertions: 0 };
  const others = open.filter((each) => !isAbove(each, span));
  for (const each of others) each.overlaps = true;
  span.overlaps = concurrent || others.length > 0;
  if (isAttempt && settings.observe) span.state = settle();
  open.push(span);
  journal.write('begin', { span: span.id, parent: parent?.id, test, owner: owner()?.id });
  return span;
}

/**
 * @param {Span} span
 * @param {{assertions?: number | null, isSuite?: boolean}} [options] `assertions` are those that the runner counted
 */
function end(span, { assertions = 0, isSuite = false } = {}) {
  if (!open.includes(span)) return;
  open.splice(open.indexOf(span), 1);
  if (span.state && !isSuite) {
    latest = currentState();
    for (const name of span.overlaps ? [] : differences(span.state, latest)) {
      // Putting back what the file began with is no leak, whoever changed it.
      const leak = { span: span.id, name, before: span.state[name], value: latest[name] };
      if (leak.value !== first?.[name]) leaks.push(leak);
    }
  }
  journal.write('end', {
    span: span.id,
    owner: owner()?.id,
    overlaps: span.overlaps || undefined,
    notes: span.notes.size ? [...span.notes] : undefined,
    overflow: span.notes.size >= MOST_NOTES || undefined,
    assertions: assertions === null ? undefined : assertions + span.assertions,
  });
}

/** A test's `beforeEach` hooks have run, and its own function is about to. */
function enterFunction() {
  const variables = leaks.length ? currentState() : {};
  for (const leak of leaks) leak.met ||= variables[leak.name] === leak.value;
}

/**
 * For a suite's hook that runs in an attempt's time.
 * @param {Span} span
 * @returns {() => void} to call when the hook has ended
 */
function excuseChanges(span) {
  const { state } = span;
  if (!state) return () => {};
  const before = currentState();
  return () => {
    const after = currentState();
    for (const name of differences(before, after)) {
      state[name] = after[name];
      noteUndoing(name, after);
    }
  };
}

/** Takes in what has changed outside attempts. */
function settle() {
  const state = currentState();
  if (latest && leaks.length) for (const name of differences(latest, state)) noteUndoing(name, state);
  first ??= { ...state };
  latest = state;
  return state;
}

/**
 * @param {string} name
 * @param {State} state
 */
function noteUndoing(name, state) {
  for (const leak of leaks) if (leak.name === name) leak.undone = state[name] !== leak.value;
}

/** @returns {State} */
function currentState() {
  const variables = environment() ?? {};
  /** @type {State} */
  const state = {};
  for (const name of Object.getOwnPropertyNames(variables)) state[name] = variables[name];
  try {
    state[WORKING_DIRECTORY] = cwd();
  } catch {
    state[WORKING_DIRECTORY] = 'deleted';
  }
  return state;
}

/**
 * @param {State} before
 * @param {State} after
 */
function differences(before, after) {
  const names = [];
  for (const name in after) if (!Object.is(before[name], after[name])) names.push(name);
  for (const name in before) if (!(name in after) && before[name] !== undefined) names.push(name);
  return names.filter((name) => !SET_BY_RUNNERS.test(name));
}

/**
 * @param {Span} outer
 * @param {Span} inner
 * @returns {boolean}
 */
function isAbove(outer, inner) {
  return inner.parent !== undefined && (inner.parent === outer || isAbove(outer, inner.parent));
}

/** @param {string} text */
function note(text) {
  const notes = owner()?.notes;
  if (notes && notes.size < MOST_NOTES) notes.add(text);
}

function countAssertion() {
  const span = open.at(-1);
  if (span) span.assertions++;
}

/** A child's acts are matched to tests by their time, so a repeat is left out only for a moment. */
function recordChild() {
  if (!settings.observe) return;
  const seen = new Set();
  let since = 0;
  const period = () => {
    if (journal.now() - since > 10_000) {
      seen.clear();
      since = journal.now();
    }
    return seen;
  };
  require('./watcher.cjs').watch(period, (text) => {
    if (!seen.has(text)) journal.write('note', { note: text });
    seen.add(text);
  });
}

module.exports = {
  begin,
  beginFile,
  countAssertion,
  end,
  endFile,
  enterFunction,
  excuseChanges,
  recordChild,
  watch,
};
