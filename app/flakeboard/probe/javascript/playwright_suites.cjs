// Reorders Playwright's suites. The main process and each worker load a file anew, and must agree.
'use strict';

const { arrange } = require('./steering.cjs');

const found = new WeakSet();

/** The prototype of its suites, if this module is the first to export that class. */
function suiteClassIn(/** @type {any} */ loaded) {
  const has = (/** @type {any} */ owner, /** @type {string} */ key) =>
    typeof owner === 'object' && owner !== null && Object.hasOwn(owner, key);
  const prototype = (has(loaded, 'suiteUtils') ? loaded.test : has(loaded, 'Suite') ? loaded : {})?.Suite
    ?.prototype;
  if (!prototype?._deepClone || found.has(prototype)) return undefined;
  found.add(prototype);
  return prototype;
}

/** @returns {[string, string[]]} */
function addressOf(/** @type {any} */ entry) {
  if (entry._type === 'file') return [entry._requireFile || entry.location.file, []];
  const [file, titles] = addressOf(entry.parent);
  return [file, entry.title ? [...titles, entry.title] : titles];
}

/** The tests of a serial suite are steps, and keep their order. */
function steerSuite(/** @type {any} */ suite) {
  if (!suite._entries || suite._parallelMode === 'serial') return;
  for (const entry of arrange(suite._entries, addressOf)) steerSuite(entry);
}

module.exports = { addressOf, steerSuite, suiteClassIn };
