// A diff's files: fetches their rows when they are wanted, and remembers which the reader has viewed, and which run.

import { all, ask, complain, find, inputs, on, parse, recall, remember, shown, whenShown } from "./page.js";

/**
 * @typedef {object} Marks
 * @property {Record<string, string>} viewed the version of each file, by path
 * @property {string} [run] whose change was last shown
 * @property {string} [before] the run that was shown before it
 */

const name = `marks ${find("#act")?.dataset.draft}`;

/** @returns {Marks} */
const marks = () => recall(name, { viewed: {} });

/** @param {Element} file */
const pathOf = (file) => find("code", file)?.textContent ?? "";

/**
 * Puts rows of a file in place of an element, or a table of them if that is no row.
 * @param {HTMLElement} place
 * @param {string} query
 */
async function fetchRows(place, query) {
	const file = /** @type {HTMLElement} */ (place.closest(".file"));
	if (place.ariaBusy === "true") return;
	place.ariaBusy = "true";
	const source = file.closest(".files")?.getAttribute("data-source");
	const answer = await ask(`${source}&file=${file.dataset.file}&${query}`);
	place.ariaBusy = null;
	if (!answer?.ok) {
		place.classList.add("failed");
		return answer && complain(answer.text);
	}
	const focused = place.contains(document.activeElement);
	const fetched = all(place.matches("tr") ? "tr" : "table", parse(answer.text));
	place.replaceWith(...fetched);
	if (focused) focusRow(fetched.flatMap((row) => all("button", row))[0] ?? fetched[0]);
	shown(file);
}

/** @param {HTMLElement | undefined} row */
export function focusRow(row) {
	if (row?.matches("tr")) row.tabIndex = -1;
	row?.focus({ preventScroll: true });
}

// A file is watched in place of its content, which is not laid out while it is far away.
const nearing = new IntersectionObserver(
	(entries) => {
		for (const { target } of entries.filter((entry) => entry.isIntersecting)) prepare(target);
	},
	{ rootMargin: "800px" },
);

/** @param {Element} file */
function prepare(file) {
	if (!file.hasAttribute("open")) return;
	const unloaded = find(".unloaded", file);
	if (unloaded) fetchRows(unloaded, "");
	// Leaving the page cuts the import short, and the rows do without colour.
	else import("./syntax.js").then((syntax) => syntax.colour(file, pathOf(file)), () => {});
}

function countViewed() {
	const files = all("#change .file");
	const links = all(".index a");
	const viewed = files.map((file) => file.classList.contains("viewed"));
	links.forEach((link, i) => link.classList.toggle("viewed", viewed[i]));
	const count = viewed.filter(Boolean).length;
	find("#viewed")?.replaceChildren(count > 0 ? ` · ${count} viewed` : "");
}

/** @param {HTMLElement} root */
function showViewed(root) {
	const { viewed } = marks();
	for (const file of all("#change .file", root)) {
		if (viewed[pathOf(file)] !== file.dataset.version) continue;
		file.classList.add("viewed");
		file.removeAttribute("open");
		inputs("summary input", file)[0].checked = true;
	}
	countViewed();
}

function showLastLook() {
	const run = find("[data-run]")?.dataset.run;
	const known = marks();
	if (run && run !== known.run && !document.hidden) {
		Object.assign(known, { before: known.run, run });
		remember(name, known);
	}
	const link = find("#since");
	const showing = new URLSearchParams(location.search).get("from") === known.before;
	if (link && run && find(`[name=from] [value="${known.before}"]`) && !showing) {
		Object.assign(link, { href: `?from=${known.before}#change`, title: `What changed after run ${known.before}`, hidden: false });
	}
}

whenShown((root) => {
	if (root.matches(".file")) return prepare(root);
	if (!find(".file", root)) return;
	showViewed(root);
	showLastLook();
	for (const file of all(".file", root)) nearing.observe(file);
});
document.addEventListener("visibilitychange", showLastLook);

// The toggle event would also come for each file that is open from the start.
on("click", ".file > summary", (summary) => setTimeout(() => summary.parentElement && prepare(summary.parentElement)));
on("click", ".unloaded", (unloaded) => fetchRows(unloaded, ""));
on("click", ".gap button", (button) => {
	const gap = /** @type {HTMLElement} */ (button.closest(".gap"));
	fetchRows(gap, `${gap.dataset.gap}&open=${button.getAttribute("value") ?? ""}`);
});
on("change", ".file > summary input", (box) => {
	const file = /** @type {HTMLElement} */ (box.closest(".file"));
	const viewed = box.matches(":checked");
	const known = marks();
	if (viewed) known.viewed[pathOf(file)] = file.dataset.version ?? "";
	else delete known.viewed[pathOf(file)];
	remember(name, known);
	file.classList.toggle("viewed", viewed);
	file.toggleAttribute("open", !viewed);
	if (file.getBoundingClientRect().top < 0) file.scrollIntoView();
	countViewed();
});
on("click", ".index a", (link, event) => {
	event.preventDefault();
	const file = all("#change .file")[all(".index a").indexOf(link)];
	file.setAttribute("open", "");
	file.scrollIntoView();
	find("summary", file)?.focus({ preventScroll: true });
	prepare(file);
});
on("input", ".index input", (box) => {
	const wanted = /** @type {HTMLInputElement} */ (box).value.toLowerCase();
	const links = all(".index a");
	all("#change .file").forEach((file, i) => {
		file.hidden = links[i].hidden = !pathOf(file).toLowerCase().includes(wanted);
	});
	for (const group of all("#change .group")) group.hidden = !find(":scope > :not([hidden])", group);
	const change = find("#change");
	if (change && change.getBoundingClientRect().top < 0) change.scrollIntoView();
});
