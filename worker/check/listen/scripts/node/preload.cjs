// Every Node process of a check loads this module first. It looks for a runner, and must never throw.
'use strict';

try {
  if (process.env.MUSTER_TESTS && require('node:worker_threads').isMainThread) {
    require('./jest.cjs').install();
    const main = require('node:fs').realpathSync(process.argv[1] ?? '');
    const mocha = /^(.*[/]mocha)[/](bin[/]_?mocha(\.[cm]?js)?|lib[/]cli[/]cli\.[cm]?js)$/.exec(main);
    const vitest = /^(.*[/]vitest)[/]vitest\.mjs$/.exec(main);
    if (mocha) require('./mocha.cjs').install(mocha[1]);
    if (vitest) require('./vitest.cjs').install(vitest[1]);
  }
} catch {
  // A runner that is not understood goes unheard.
}
