// Which tests to run, and in what order: `--shuffle`, and the experiments of a hunt.
'use strict';

const { relative, sep } = require('path');
const settings = require('./settings.cjs');

const { only, seed, list } = settings;

/** For each chosen test, and each suite and file above one, the first place at which it is wanted. */
const places = new Map();
for (const [place, test] of (only ?? []).entries()) {
  for (const { index } of [...test.matchAll(/::| > /g), { index: test.length }]) {
    if (!places.has(test.slice(0, index))) places.set(test.slice(0, index), place);
  }
}
const whole = new Set(only);

/**
 * @param {string} file
 * @param {string[]} titles
 */
function nameOf(file, titles) {
  const path = relative(settings.cwd, file).replaceAll(sep, '/');
  return titles.length ? `${path}::${titles.join(' > ')}` : path;
}

/**
 * Whether a file, suite or test is to run. Naming a file or a suite chooses all that it holds.
 * @param {string} file
 * @param {string[]} [titles]
 */
function isChosen(file, titles = []) {
  if (list && titles.length) return false;
  if (!only || places.has(nameOf(file, titles))) return true;
  return titles.some((_title, depth) => whole.has(nameOf(file, titles.slice(0, depth))));
}

/**
 * Sorts siblings in place. A seed gives each a place by its name alone, so any selection keeps its order.
 * @template T
 * @param {T[]} siblings
 * @param {(sibling: T) => [string, string[]]} address its file and titles
 */
function arrange(siblings, address) {
  if (!seed && !only) return siblings;
  const place = (/** @type {string} */ name) =>
    seed
      ? require('crypto').createHash('sha256').update(`${seed}/${name}`).digest().readUIntBE(0, 6)
      : (places.get(name) ?? Number.MAX_SAFE_INTEGER);
  const keys = new Map(siblings.map((each) => [each, place(nameOf(...address(each)))]));
  return siblings.sort((one, other) => keys.get(one) - keys.get(other));
}

module.exports = {
  arrange,
  isChosen,
  isSteering: Boolean(seed || only || list),
  /** A given order holds only if files run one after another. */
  isOneAtATime: Boolean(only && !seed),
};
