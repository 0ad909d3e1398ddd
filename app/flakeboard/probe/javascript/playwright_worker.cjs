// A process that runs Playwright's tests. It tells the main process of every step, and the probe listens in.
'use strict';

const { afterLoad, beforeCall } = require('./journal.cjs');
const recorder = require('./recorder.cjs');
const settings = require('./settings.cjs');

/** @type {import('./recorder.cjs').Span | undefined} */
let span;
/** @type {Set<string>} Steps that are assertions. Those inside one are its polling. */
const assertions = new Set();
/** @type {Map<string, () => void>} Steps that may serve many tests, and so leak nothing. */
const shared = new Map();

/** @type {Record<string, (details: any) => void>} */
const listeners = {
  testBegin({ testId }) {
    recorder.beginFile();
    span = recorder.begin(undefined, { id: `${process.env.TEST_WORKER_INDEX}:${testId}`, isAttempt: true });
    assertions.clear();
  },
  stepBegin({ stepId, parentStepId, category, title }) {
    const isInside = assertions.has(parentStepId);
    if (category === 'expect' || isInside) assertions.add(stepId);
    if (category === 'expect' && !isInside && !shared.size) recorder.countAssertion();
    const isShared =
      category === 'fixture' || (category === 'hook' && !/Each hook|(Before|After) Hooks/.test(title));
    if (span && isShared) shared.set(stepId, recorder.excuseChanges(span));
  },
  stepEnd({ stepId }) {
    shared.get(stepId)?.();
    shared.delete(stepId);
  },
  testEnd() {
    if (span) recorder.end(span);
    span = undefined;
  },
  done: () => recorder.endFile(),
};

beforeCall(process, 'send', ([message]) => {
  const { method, params } = message?.method === '__dispatch__' ? message.params : {};
  if (Object.hasOwn(listeners, method)) listeners[method](params);
});
recorder.watch();
if (settings.observe) require('./assertions.cjs').countRequired();

if (settings.seed || settings.only) {
  const { steerSuite, suiteClassIn } = require('./playwright_suites.cjs');
  afterLoad((_request, loaded) => {
    const prototype = suiteClassIn(loaded);
    if (prototype)
      beforeCall(prototype, 'allTests', (_given, suite) => suite._type === 'file' && steerSuite(suite));
  });
}
