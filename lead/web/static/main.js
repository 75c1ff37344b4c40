// Starts the scripts of a page. Each module says for itself what it does with what is shown.

import { keepUpToDate } from "./live.js";
import "./forms.js";
import "./inbox.js";
import "./keys.js";
import { find, shown, tidyStorage } from "./page.js";

const main = find("main");
if (main) {
	// What was just done is said once, and not again after a reload.
	if (find("#done")) history.replaceState(null, "", location.pathname);
	shown(main);
	document.body.dataset.ready = String(Math.round(performance.now()));
	tidyStorage();
	keepUpToDate();
}
