// Writes one runner's results, as a line of JSON for each entry.
'use strict';
const { existsSync, openSync, writeSync } = require('node:fs');
const { dirname, join } = require('node:path');

const kit = dirname(__dirname);
const kept = 2000; // characters of each end of an output

/**
 * @typedef {object} Entry
 * @property {string} [suite]
 * @property {string} [file]
 * @property {string} [name]
 * @property {string} [title]
 * @property {'passed' | 'failed' | 'skipped'} [result]
 * @property {string} [output]
 * @property {string} [trouble] a failure that is no test's
 * @property {boolean} [plain] a script has passed, and named no test
 * @property {boolean} [end]
 * @property {boolean} [failed] the runner's own verdict
 * @property {boolean} [partial] it left tests out
 */

/** Is false once a runner has started, in this process or above it. */
const listening = () => process.env.MUSTER_TESTS === kit;

/** @param {Entry} entry */
function line(entry) {
  const output = entry.output ?? '';
  const short = output.length > 2 * kept ? output.slice(0, kept) + output.slice(-kept) : output;
  const name = entry.name?.slice(0, 1000), title = entry.title?.slice(0, 1000);
  return JSON.stringify({ ...entry, name, title, output: short || undefined }) + '\n';
}

/**
 * Returns the entry of a test.
 * @param {string} file
 * @param {string[]} titles of its suites, and its own
 * @param {Entry['result']} result
 * @param {string} output
 * @returns {Entry}
 */
const test = (file, titles, result, output) =>
  ({ suite: file, file, name: titles.join(' > '), title: titles[titles.length - 1], result, output });

/** @param {string} variable @param {string} part @param {string} separator */
function forget(variable, part, separator) {
  const value = process.env[variable];
  if (value === part) delete process.env[variable];
  else if (value) process.env[variable] = value.replace(part + separator, '').replace(separator + part, '');
}

/** Has the process exit with 0, whatever its other handlers say. */
function forgive() {
  const emitter = /** @type {NodeJS.EventEmitter} */ (process);
  const emit = emitter.emit;
  emitter.emit = function (event, ...args) {
    const heard = emit.call(this, event, ...args);
    if (event === 'exit') process.exitCode = 0;
    return heard;
  };
}

/**
 * Starts the record of the outermost runner, and gives its tests the environment that they would have had.
 * @param {string} runner
 * @returns {((entries: () => Entry[]) => void) | undefined} what writes to it, and never throws
 */
function begin(runner) {
  if (!listening()) return undefined;
  delete process.env.MUSTER_TESTS;
  forget('PATH', join(kit, 'bin'), ':');
  forget('PYTHONPATH', join(kit, 'python'), ':');
  forget('NODE_OPTIONS', `--require "${join(__dirname, 'preload.cjs')}"`, ' ');
  try {
    const file = openSync(join(kit, 'records', `${runner}.${process.pid}.${process.hrtime.bigint()}`), 'ax');
    if (existsSync(join(kit, 'lenient'))) forgive();
    return (entries) => {
      try {
        writeSync(file, entries().map(line).join(''));
      } catch {
        // The run then counts as unfinished.
      }
    };
  } catch {
    return undefined;
  }
}

module.exports = { begin, line, listening, test };
