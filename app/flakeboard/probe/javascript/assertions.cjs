// Counts calls to `node:assert` and chai. The real `assert` stays as it is, since it compares its own members.
'use strict';

const { afterLoad, beforeUse } = require('./journal.cjs');
const { countAssertion } = require('./recorder.cjs');

const NAMES = ['assert', 'assert/strict', 'node:assert', 'node:assert/strict'];
const SHARED = Symbol.for('flakeboard.assert');
const proxies = new WeakMap();

/**
 * `apply` is a getter that gives no trap, so a call gets no further stack frame. `assert.ok` quotes its caller.
 * @template {object} T
 * @param {T} real
 * @returns {T}
 */
function counting(real) {
  if (!proxies.has(real)) {
    const handler = {
      get apply() {
        countAssertion();
        return undefined;
      },
      /** @type {(target: any, key: string | symbol) => unknown} */
      get(target, key) {
        const member = target[key];
        const isCheck = typeof member === 'function' && typeof key === 'string' && /^[a-z]/.test(key);
        return isCheck && Object.getOwnPropertyDescriptor(target, key)?.writable ? counting(member) : member;
      },
    };
    const proxy = new Proxy(real, handler);
    proxies.set(real, proxy).set(proxy, proxy);
  }
  return proxies.get(real);
}

/**
 * @param {any} chai
 * @param {boolean} [assertStyleOnly] for a runner that counts `expect` itself
 */
function countChai(chai, assertStyleOnly) {
  const prototype = chai?.Assertion?.prototype;
  if (typeof Object.getOwnPropertyDescriptor(prototype ?? {}, 'assert')?.value !== 'function') return;
  const checks = new Set([chai.assert, ...Object.values(chai.assert)]);
  beforeUse(prototype, 'assert', (assertion) => {
    if (!assertStyleOnly || checks.has(assertion.__flags?.ssfi)) countAssertion();
  });
}

let countsRequired = false;

function countRequired() {
  if (countsRequired) return;
  countsRequired = true;
  afterLoad((request, loaded) => {
    if (request === 'chai') countChai(loaded);
    return NAMES.includes(request) ? counting(loaded) : undefined;
  });
}

/** Before Node 22.15 this starts a thread, so it is done only for a test file that imports. */
function countImported() {
  if (SHARED in process) return;
  const loaders = /** @type {any} */ (require('module'));
  const asUrl = (/** @type {string} */ source) => `data:text/javascript,${encodeURIComponent(source)}`;
  const real = require('assert');
  Object.defineProperty(process, SHARED, { value: [counting(real), counting(real.strict)] });
  const [loose, strict] = [real, real.strict].map((each, index) =>
    asUrl(`const assert = process[Symbol.for('${SHARED.description}')][${index}];
      export default assert; export const { ${Object.keys(each).join()} } = assert;`),
  );
  const urls = Object.fromEntries(NAMES.map((name) => [name, name.endsWith('strict') ? strict : loose]));
  if (loaders.registerHooks) {
    /** @type {(name: string, context: any, next: Function) => unknown} */
    const resolve = (name, context, next) =>
      NAMES.includes(name) && [...context.conditions].includes('import')
        ? { url: urls[name], shortCircuit: true }
        : next(name, context);
    loaders.registerHooks({ resolve });
  } else {
    loaders.register?.(
      asUrl(`const urls = new Map(${JSON.stringify(Object.entries(urls))});
        export const resolve = (name, context, next) => urls.has(name) && context.conditions.includes('import')
          ? { url: urls.get(name), shortCircuit: true } : next(name, context);`),
    );
  }
}

module.exports = { countChai, countImported, countRequired, counting };
