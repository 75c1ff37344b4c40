// Keeps a page up to date. The server renders everything; this only moves it into place.

const pageEvery = 2000;
const feedEvery = 700;
const keptLines = 5000;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} html */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/**
 * @param {string} id of a notice
 * @param {boolean} shown
 */
const notify = (id, shown) => document.getElementById(id)?.toggleAttribute("hidden", !shown);

/**
 * Returns the server's answer, which is empty if nothing has changed, or null if there is none.
 * @param {string} url
 * @param {Record<string, string>} [headers]
 */
async function get(url, headers) {
	let status = 0;
	let text = null;
	try {
		const response = await fetch(url, { headers });
		status = response.status;
		if (response.ok) text = await response.text();
	} catch {
		// The notice says so.
	}
	notify("expired", status === 401);
	notify("away", text === null && status !== 401);
	return text;
}

/**
 * Replaces a region, unless the reader has selected text there. The focus stays on its link.
 * @param {Element} region
 * @param {Element} fresh
 * @returns {boolean} whether it is now up to date
 */
function replace(region, fresh) {
	if (region.isEqualNode(fresh)) return true;
	const selection = getSelection();
	if (selection && !selection.isCollapsed && region.contains(selection.anchorNode)) return false;
	const focused = region.contains(document.activeElement) ? document.activeElement : null;
	region.replaceWith(fresh);
	const twin = focused && [...fresh.querySelectorAll(focused.localName)].find((e) => e.cloneNode().isEqualNode(focused.cloneNode()));
	if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
	enliven(fresh);
	return true;
}

/** @param {HTMLElement} main */
async function refresh(main) {
	while (main.dataset.version) {
		await sleep(pageEvery);
		const html = document.hidden ? "" : await get(location.href, { "Muster-Seen": main.dataset.version });
		if (!html) continue;
		// A change must not be swapped under the eyes of its reviewer, nor typed feedback be lost.
		if (main.querySelector("[data-held]") || main.querySelector("textarea")?.value) return void notify("changed", true);
		const page = parse(html);
		const current = [...main.querySelectorAll("[data-live]")].map((region) => replace(region, page.getElementById(region.id) ?? region));
		if (current.every(Boolean)) main.dataset.version = page.querySelector("main")?.dataset.version;
	}
}

/**
 * Fills a list from the place that its last item names, for as long as there is one.
 * @param {HTMLElement} list
 */
async function follow(list) {
	for (let more; list.isConnected && (more = list.querySelector("[data-next]")); ) {
		const wanted = !document.hidden && !list.closest("details:not([open])");
		const html = wanted ? await get(more.getAttribute("data-next") ?? "") : null;
		if (html !== null) {
			const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
			more.replaceWith(...parse(html).body.children);
			for (const line of [...list.children].slice(0, -keptLines)) line.remove();
			if (atEnd) list.scrollTop = list.scrollHeight;
		}
		if (html === null || list.querySelector("[data-later]")) await sleep(feedEvery);
	}
}

/** @param {ParentNode} root */
function enliven(root) {
	for (const more of root.querySelectorAll("[data-next]")) {
		if (more.parentElement) follow(more.parentElement);
	}
	if (root.querySelector(".diff")) import("./syntax.js").then((syntax) => syntax.colour(root));
}

document.addEventListener("submit", (event) => {
	const question = event.submitter?.dataset.confirm;
	if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
	const { target } = event;
	if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && target instanceof HTMLTextAreaElement) {
		target.form?.requestSubmit(target.form.querySelector("button[data-default]"));
	} else if (event.key === "Enter" && target instanceof HTMLInputElement && target.type === "checkbox") {
		event.preventDefault(); // it would press the first button, which publishes
	} else if (event.key === "/" && !(target instanceof HTMLInputElement)) {
		const search = document.querySelector("input[type=search]");
		if (search instanceof HTMLElement) {
			event.preventDefault();
			search.focus();
		}
	}
});

const main = document.querySelector("main");
if (main) {
	enliven(main);
	refresh(main);
}
