// A process or thread that runs Vitest's test files. It extends the class that runs them.
'use strict';

const { readFileSync } = require('fs');
const { relative } = require('path');
const { guarded, now, write } = require('./journal.cjs');
const settings = require('./settings.cjs');

/** @typedef {import('./recorder.cjs').Span} Span */

const MOST_CAUSES = 5; // they may form a ring
const FRAME = /^\s+at (?:async )?(?:(\S+).* \()?(?:file:\/\/)?([^()]+?):(\d+:\d+)\)?$/gm;

/** @returns {string[]} */
const titlesOf = (/** @type {any} */ task) =>
  !task || 'filepath' in task ? [] : [...titlesOf(task.suite), task.name];
/** @returns {any[]} */
const testsIn = (/** @type {any} */ task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);

/**
 * As Vitest's JUnit reporter words it.
 * @param {any[] | undefined} errors
 * @param {string} root
 */
function failureOf(errors, root) {
  /** @type {(error: any, depth?: number) => string} */
  const textOf = (error, depth = 0) => {
    const frames = [...String(error?.stack ?? '').matchAll(FRAME)]
      .filter(([, , file]) => !/^node:|node_modules/.test(file))
      .map(([, name, file, place]) => ` ❯ ${name ? `${name} ` : ''}${relative(root, file)}:${place}`);
    const cause =
      error?.cause?.message && depth < MOST_CAUSES ? [`\nCaused by: ${textOf(error.cause, depth + 1)}`] : [];
    const diff = error?.diff ? [`\n${error.diff}\n`] : [];
    return [
      `${error?.name ?? 'Unknown Error'}: ${error?.message ?? error}`,
      ...diff,
      ...frames,
      ...cause,
    ].join('\n');
  };
  return {
    type: errors?.[0]?.name,
    message: errors?.[0]?.message,
    text: (errors ?? []).map((error) => textOf(error)).join('\n\n'),
  };
}

class Listener {
  /**
   * @param {any} config
   * @param {any} expect
   */
  constructor(config, expect) {
    this.recorder = require('./recorder.cjs');
    this.config = config;
    this.expect = expect;
    /** @type {Map<object, import('./recorder.cjs').Test>} */
    this.tests = new Map();
    /** @type {Map<object, Span>} */
    this.suites = new Map();
    /** @type {Map<object, {span: Span, at: number, errors: number, repeat: number}>} */
    this.running = new Map();
    /** @type {string | undefined} */
    this.lastSpan = undefined;
  }

  beginSuite(/** @type {any} */ suite) {
    if ('filepath' in suite) {
      this.recorder.beginFile();
      const { filepath: file, projectName } = suite;
      for (const [place, test] of testsIn(suite).entries()) {
        this.tests.set(test, { file, project: projectName || undefined, titles: titlesOf(test), place });
      }
      if (settings.seed || settings.only || settings.list) steer(suite, file);
    }
    this.suites.set(suite, this.recorder.begin(this.above(suite)));
  }

  above(/** @type {any} */ task) {
    return 'filepath' in task ? undefined : this.suites.get(task.suite ?? task.file);
  }

  endSuite(/** @type {any} */ suite) {
    for (const test of suite.tasks) this.endAttempt(test, true);
    const span = this.suites.get(suite);
    if (span) this.recorder.end(span, { isSuite: true });
    if ('filepath' in suite) this.recorder.endFile(this.config.unstubEnvs ? this.lastSpan : undefined);
  }

  /** Vitest tells nobody that a test has skipped itself, or that a suite failed before it began. */
  beginTask() {
    for (const test of /** @type {any[]} */ ([...this.running.keys()])) {
      if (test.mode === 'skip') this.endAttempt(test, true);
    }
  }

  /**
   * @param {any} test
   * @param {number} repeat
   */
  beginAttempt(test, repeat) {
    const span = this.recorder.begin(this.above(test), { test: this.tests.get(test) });
    this.running.set(test, { span, at: now(), errors: test.result.errors?.length ?? 0, repeat });
  }

  /**
   * @param {any} test
   * @param {boolean} [isLast]
   */
  endAttempt(test, isLast) {
    const attempt = this.running.get(test);
    if (!attempt) return;
    this.running.delete(test);
    const local = test.context?._local ? test.context.expect.getState().assertionCalls : 0;
    this.recorder.end(attempt.span, { assertions: Math.max(local, this.expect.getState().assertionCalls) });
    this.lastSpan = attempt.span.id;
    if (test.fails && !isLast) return; // only the end says what such a test's attempts amount to
    const errors = (test.result?.errors ?? []).slice(test.fails ? 0 : attempt.errors);
    const outcome = test.mode === 'skip' ? 'skipped' : errors.length ? 'failed' : 'passed';
    write('attempt', {
      test: this.tests.get(test),
      span: attempt.span.id,
      repeat: attempt.repeat,
      outcome,
      seconds: (now() - attempt.at) / 1e6,
      failure: outcome === 'failed' ? failureOf(errors, this.config.root) : undefined,
      failedTwice: errors.length > 1,
    });
  }
}

/**
 * @param {any} task
 * @param {string} file
 */
function steer(task, file) {
  const { arrange, isChosen } = require('./steering.cjs');
  if (task.tasks) {
    task.shuffle = false;
    for (const child of arrange(task.tasks, (each) => [file, titlesOf(each)])) steer(child, file);
  }
  if (task.mode === 'run' && !isChosen(file, titlesOf(task))) {
    task.mode = 'skip';
    for (const test of testsIn(task)) test.mode = 'skip';
  }
}

/** Only where it is used, since it slows the start of a worker. */
function countNodeAssert(/** @type {string[]} */ files) {
  if (!files.some((file) => /['"](node:)?assert(\/strict)?['"]/.test(readFileSync(file, 'utf8')))) return;
  const assertions = require('./assertions.cjs');
  assertions.countRequired();
  assertions.countImported();
}

/**
 * @param {any} Runner
 * @param {any} chai
 * @param {any} expect
 */
function extended(Runner, chai, expect) {
  if (settings.observe) {
    const assertions = require('./assertions.cjs');
    assertions.countChai(chai, true);
    require('./recorder.cjs').watch();
  }
  return class extends Runner {
    constructor(/** @type {any} */ config) {
      super(config);
      const listener = new Listener(config, expect);
      /** @type {(method: string, before: (...given: any[]) => void, after?: (...given: any[]) => void) => void} */
      const around = (method, before, after) => {
        const real = this[method];
        this[method] = (/** @type {any[]} */ ...given) => {
          guarded(before)(...given);
          const answer = real?.apply(this, given);
          if (after) guarded(after)(...given);
          return answer;
        };
      };
      around('onBeforeCollect', (files) => settings.observe && countNodeAssert(files));
      around('onBeforeRunSuite', (suite) => {
        listener.beginTask();
        if (suite.result?.state !== 'fail') listener.beginSuite(suite);
      });
      around('onAfterRunSuite', (suite) => listener.endSuite(suite));
      around('onBeforeRunTask', () => listener.beginTask());
      around(
        'onBeforeTryTask',
        (test) => listener.endAttempt(test),
        (test, options) => listener.beginAttempt(test, options?.repeats ?? 0),
      );
      around('onAfterRunTask', (test) => listener.endAttempt(test, true));
    }
  };
}

// Tests in the vm pools have globals of their own, but share this object.
Object.defineProperty(process, Symbol.for('flakeboard.vitest'), { value: guarded(extended) });

module.exports = { failureOf, testsIn, titlesOf };
