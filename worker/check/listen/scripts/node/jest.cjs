// Records what Jest's runCLI returns, whichever program calls it. Its arguments and reporters stay as they are.
'use strict';

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failureMessages: string[]}} Assertion
 * @typedef {{testFilePath: string, testExecError?: object, failureMessage?: string, testResults: Assertion[]}} File
 * @typedef {{success: boolean, wasInterrupted: boolean, testResults: File[]}} Results
 * @typedef {(argv: Record<string, unknown>, projects: string[]) => Promise<{results: Results}>} RunCLI
 * @typedef {import('./record.cjs').Entry} Entry
 */

/** @param {File} file @returns {Entry[]} */
function entries(file) {
  const { test } = require('./record.cjs');
  const tests = file.testResults.map(({ ancestorTitles, title, status, failureMessages }) => {
    const result = status === 'passed' || status === 'failed' ? status : 'skipped';
    return test(file.testFilePath, [...ancestorTitles, title], result, failureMessages.join('\n'));
  });
  const name = require('node:path').basename(file.testFilePath);
  return file.testExecError ? [...tests, { trouble: `${name} failed outside its tests` }] : tests;
}

/** @param {RunCLI} runCLI @returns {RunCLI} */
const recorded = (runCLI) => async (argv, projects) => {
  const idle = ['listTests', 'showConfig', 'clearCache', 'watch', 'watchAll'].some((flag) => argv[flag]);
  const write = idle ? undefined : require('./record.cjs').begin('jest');
  const outcome = await runCLI(argv, projects);
  write?.(() => {
    const { testResults, success, wasInterrupted } = outcome.results;
    return [...testResults.flatMap(entries), { end: true, failed: !success, partial: wasInterrupted }];
  });
  return outcome;
};

function install() {
  /** @type {{_load: (request: string, ...rest: unknown[]) => {runCLI?: RunCLI}}} */
  const loader = /** @type {never} */ (require('node:module'));
  const load = loader._load;
  loader._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== '@jest/core' || !loaded.runCLI) return loaded;
    return Object.create(loaded, { runCLI: { value: recorded(loaded.runCLI), enumerable: true } });
  };
}

module.exports = { install };
