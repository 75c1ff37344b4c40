// Records what Vitest tells its reporters. Its arguments and configuration stay as they are.
'use strict';
const { existsSync, readdirSync } = require('node:fs');
const { basename, join } = require('node:path');
const { pathToFileURL } = require('node:url');
const { begin, test } = require('./record.cjs');

/**
 * @typedef {{message?: string, stack?: string, diff?: string}} Failure
 * @typedef {{state: string, errors?: Failure[]}} Result
 * @typedef {{name: string, mode: string, fails?: boolean, tasks?: Task[], result?: Result}} Task
 * @typedef {Task & {filepath: string}} File
 * @typedef {object} Vitest
 * @property {(event: string, ...args: unknown[]) => Promise<void>} report
 * @property {{getFiles: () => File[], getUnhandledErrors: () => unknown[]}} state
 * @property {{bail?: number}} config
 * @typedef {import('./record.cjs').Entry} Entry
 */

/** @param {File} file @param {Task} task @param {string[]} titles @returns {Entry[]} */
function entries(file, task, titles) {
  const errors = task.result?.errors ?? [];
  if (task.tasks) {
    const tests = task.tasks.flatMap((inner) => entries(file, inner, [...titles, inner.name]));
    return errors.length ? [...tests, { trouble: `${basename(file.filepath)} failed outside its tests` }] : tests;
  }
  const state = task.result?.state;
  const result = state === 'fail' ? 'failed' : state === 'pass' && !task.fails ? 'passed' : 'skipped';
  const output = errors.map((error) => [error.diff, error.stack ?? error.message].filter(Boolean).join('\n'));
  return [test(file.filepath, titles, result, output.join('\n'))];
}

/** @param {Vitest} vitest @returns {Entry[]} */
function summary(vitest) {
  const all = vitest.state.getFiles().flatMap((file) => entries(file, file, []));
  if (vitest.state.getUnhandledErrors().length) all.push({ trouble: 'Vitest met an error outside its tests' });
  const failed = all.some((entry) => entry.result === 'failed');
  return [...all, { end: true, failed, partial: failed && Boolean(vitest.config.bail) }];
}

/** @param {Vitest} prototype */
function watch(prototype) {
  const report = prototype.report;
  /** @type {WeakMap<Vitest, ReturnType<typeof begin>>} */
  const writers = new WeakMap();
  prototype.report = function (event, ...args) {
    if (event === 'onInit') writers.set(this, begin('vitest'));
    if (event === 'onFinished' || event === 'onTestRunEnd') {
      writers.get(this)?.(() => summary(this));
      writers.delete(this);
    }
    return report.call(this, event, ...args);
  };
}

/**
 * Vitest 1 does not export its class. Its plugin makes an instance, which shows itself as it takes its mode.
 * @param {() => Promise<unknown>} plugin
 * @returns {Vitest | undefined} the prototype
 */
function behind(plugin) {
  let prototype;
  Object.defineProperty(Object.prototype, 'mode', {
    configurable: true,
    set() {
      if (this.report) prototype = Object.getPrototypeOf(this);
    },
  });
  try {
    plugin().catch(() => {});
  } finally {
    Reflect.deleteProperty(Object.prototype, 'mode');
  }
  return prototype;
}

/** Finds the class, which no version exports under a lasting name. @param {string} folder */
async function find(folder) {
  for (const chunks of ['dist/chunks', 'dist/vendor'].map((name) => join(folder, name)).filter(existsSync)) {
    for (const name of readdirSync(chunks).filter((name) => /^(cli-api|node)\..*\.js$/.test(name))) {
      const exported = Object.values(await import(pathToFileURL(join(chunks, name)).href));
      const named = (/** @type {string} */ name) => exported.find((value) => value?.name === name);
      const found = named('Vitest')?.prototype ?? (named('VitestPlugin') && behind(named('VitestPlugin')));
      if (found?.report) return watch(found);
    }
  }
}

/** @param {string} folder of the package */
function install(folder) {
  /** @type {{runMain: (...args: unknown[]) => void}} */
  const loader = /** @type {never} */ (require('node:module'));
  const runMain = loader.runMain;
  loader.runMain = (...args) => {
    const start = () => runMain(...args);
    find(folder).then(start, start);
  };
}

module.exports = { install };
