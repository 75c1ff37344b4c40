// Records the events of the first Runner that Mocha starts, beside its reporter.
'use strict';
const { begin, test } = require('./record.cjs');

/**
 * @typedef {{type?: string, title: string, file?: string, parent?: Runnable, titlePath?: () => string[]}} Runnable
 * @typedef {NodeJS.EventEmitter & {total: number, failures: number}} Runner
 */

/** Mocha has titlePath only since version 4. @param {Runnable} part @returns {string[]} */
const titles = (part) => part.titlePath?.() ?? (part.parent ? [...titles(part.parent), part.title] : []);

/** @param {Runner} runner */
function watch(runner) {
  const write = begin('mocha');
  if (!write) return;
  let ran = 0;
  /** @param {'passed' | 'failed' | 'skipped'} result */
  const record = (result) => (/** @type {Runnable} */ runnable, /** @type {Error | undefined} */ error) => write(() => {
    if (runnable.type === 'hook' || !runnable.file) return [{ trouble: `${runnable.title} failed` }];
    ran++;
    return [test(runnable.file, titles(runnable), result, String(error?.stack ?? error ?? ''))];
  });
  runner.on('pass', record('passed')).on('fail', record('failed')).on('pending', record('skipped'));
  const end = () => write(() => [{ end: true, failed: runner.failures > 0, partial: ran < runner.total }]);
  runner.prependOnceListener('end', end); // before version 4, Mocha's own listener ends the process
}

/** @param {string} folder of the package */
function install(folder) {
  const loaded = require(folder);
  /** @type {Runner} */
  const prototype = (loaded.Runner ?? loaded.default.Runner).prototype;
  const emit = prototype.emit;
  prototype.emit = function (event, ...args) {
    if (event === 'start') watch(this);
    return emit.call(this, event, ...args);
  };
}

module.exports = { install };
