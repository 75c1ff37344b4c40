// A reporter for `node --test`.
'use strict';
const { basename, resolve } = require('node:path');
const { line, test } = require('./record.cjs');

/**
 * @typedef {Error & {failureType?: string, cause?: {stack?: string}}} Failure
 * @typedef {object} Data
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {unknown} [skip]
 * @property {unknown} [todo]
 * @property {{type?: string, error?: Failure}} [details]
 */

/** @param {AsyncIterable<{type: string, data: Data}>} events */
module.exports = async function* report(events) {
  /** @type {string[]} */
  const titles = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const file = (data.file ?? '').replace(/^file:[/][/]/, ''), error = data.details?.error;
    const failed = type === 'test:fail' && !data.todo;
    // A file that has no tests, or that exits in the middle, is reported as one test.
    const whole = data.nesting === 0 && resolve(data.name) === file;
    if (whole && !failed) {
      yield line({ plain: true });
    } else if (whole || data.details?.type === 'suite') {
      if (failed && (whole || error?.failureType !== 'subtestsFailed')) {
        yield line({ trouble: `${whole ? basename(file) : data.name} failed outside its tests` });
      }
    } else {
      const result = failed ? 'failed' : data.skip || data.todo ? 'skipped' : 'passed';
      const above = titles.slice(0, data.nesting);
      const output = failed ? String(error?.cause?.stack ?? error?.message ?? '') : '';
      yield line(test(file, [...above, data.name], result, output));
    }
  }
  yield line({ end: true });
};
