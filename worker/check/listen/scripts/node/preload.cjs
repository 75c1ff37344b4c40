// Every Node process of a check loads this module first. It looks for a runner, and must never throw.
'use strict';

/** @type {{runMain: (...args: unknown[]) => void}} */
const loader = /** @type {never} */ (require('node:module'));

/** Listens to the program that is about to start, and reports whether it is a runner. */
function listenToMain() {
  try {
    const main = require('node:fs').realpathSync(process.argv[1] ?? '');
    const mocha = /^(.*[/]mocha)[/](bin[/]_?mocha(\.[cm]?js)?|lib[/]cli[/]cli\.[cm]?js)$/.exec(main);
    const vitest = /^(.*[/]vitest)[/]vitest\.mjs$/.exec(main);
    if (mocha) require('./mocha.cjs').install(mocha[1]);
    if (vitest) require('./vitest.cjs').install(vitest[1]);
    return Boolean(mocha ?? vitest);
  } catch {
    return false; // A runner that is not understood goes unheard.
  }
}

/** A tool such as istanbul starts a runner as a second main program of its own process. */
function awaitNextMain() {
  const runMain = loader.runMain, first = process.argv[1];
  loader.runMain = (...args) => {
    if (process.argv[1] === first) return runMain(...args);
    loader.runMain = runMain;
    listenToMain();
    return loader.runMain(...args);
  };
}

if (process.env.MUSTER_TESTS && require('node:worker_threads').isMainThread) {
  try {
    require('./jest.cjs').install();
    if (!listenToMain()) awaitNextMain();
  } catch {
    // So does one whose process may not read the listener.
  }
}
