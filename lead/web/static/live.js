// Keeps a page up to date. The server renders everything; this only moves it into place.

import { all, ask, complain, find, inputs, notify, on, parse, shown, sleep, whenShown } from "./page.js";

const pageEvery = 2000;
const feedEvery = 700;
const keptLines = 5000;

/** Each live region as the server last sent it, before any script added to it. */
const sent = new Map(all("[data-live]").map((region) => [region.id, region.outerHTML]));

/** @param {ParentNode} page */
const heldAt = (page) => find("[data-held]", page)?.dataset.held;

/** @param {Element} region */
function inUse(region) {
	const selection = getSelection();
	const typing = document.activeElement?.matches("textarea, select, [type=search]");
	return (selection?.isCollapsed === false && region.contains(selection.anchorNode)) ||
		(typing && region.contains(document.activeElement));
}

/**
 * Replaces a region. What was open, ticked, scrolled or focused stays so.
 * @param {HTMLElement} region
 * @param {HTMLElement} fresh
 */
function replace(region, fresh) {
	sent.set(region.id, fresh.outerHTML);
	const focused = region.contains(document.activeElement) ? document.activeElement : null;
	const scrolled = all("[data-keep] .log", region).map((log) => ({ log, top: log.scrollTop }));
	const ticked = new Set(inputs("[name=change]:checked", region).map((box) => box.value));
	for (const box of inputs("[name=change]", fresh)) box.checked = ticked.has(box.value);
	for (const part of all("details[id], [data-keep]", fresh)) {
		const old = document.getElementById(part.id);
		if (old?.hasAttribute("data-keep")) part.replaceWith(old);
		else if (old) part.toggleAttribute("open", old.hasAttribute("open"));
	}
	region.replaceWith(fresh);
	for (const { log, top } of scrolled) log.scrollTop = top;
	shown(fresh);
	if (focused instanceof HTMLElement) refocus(focused, fresh);
}

/**
 * Gives the focus back to what had it in a region, or to what stands for that now.
 * @param {HTMLElement} focused
 * @param {HTMLElement} fresh
 */
function refocus(focused, fresh) {
	const same = (/** @type {Element} */ e) => e.cloneNode().isEqualNode(focused.cloneNode());
	const twin = focused.isConnected ? focused : all(focused.localName, fresh).find(same);
	// Someone is in the middle of a comment. If no box took their keys, those would be commands.
	const box = twin ?? (focused.matches("textarea") ? (all("#pending textarea").find(same) ?? find("#act > textarea")) : null);
	box?.focus({ preventScroll: box === twin });
	if (box instanceof HTMLTextAreaElement && box !== focused) box.selectionStart = box.value.length;
}

/**
 * Brings the page up to date. Unless the reader has asked for that, a change is not
 * swapped under the eyes of its reviewer, and rows do not move while some are ticked.
 * @param {boolean} asked
 */
export async function refresh(asked) {
	const main = find("main");
	if (!main?.dataset.version) return;
	const seen = main.dataset.version;
	const answer = await ask(location.href, { headers: { "Muster-Seen": asked ? "none" : seen } });
	if (!answer?.ok || !answer.text || (!asked && main.dataset.version !== seen)) return;
	const page = parse(answer.text);
	const held = heldAt(document);
	if (!asked && ((held && held !== heldAt(page)) || find("[name=change]:checked"))) {
		if (held || rowsOf(page) !== rowsOf(document)) notify("changed", true);
		return;
	}
	if (held !== heldAt(page)) complain(""); // it was about the state that has passed
	let whole = true;
	for (const region of all("[data-live]")) {
		const fresh = page.getElementById(region.id);
		if (!fresh || fresh.outerHTML === sent.get(region.id)) continue;
		// The diff and the buttons must agree, so only a region that decides nothing may lag.
		if (!asked && inUse(region) && !region.matches("#change, #rivals, #head, #logs")) whole = false;
		else replace(region, fresh);
	}
	if (whole) main.dataset.version = find("main", page)?.dataset.version;
	document.title = page.title;
	notify("changed", false);
}

/** @param {ParentNode} page */
const rowsOf = (page) => all(".item a, [name=change]", page).map((e) => e.getAttribute("href") ?? e.getAttribute("value")).join();

export async function keepUpToDate() {
	for (let took = 0; ; ) {
		await sleep(Math.max(pageEvery, 10 * took)); // a costly page asks less often
		const began = performance.now();
		if (!document.hidden) await refresh(false);
		took = Math.min(performance.now() - began, 1000);
	}
}

/** @type {WeakSet<HTMLElement>} */
const followed = new WeakSet();

/**
 * Fills a list from the place that its last item names, for as long as there is one.
 * @param {HTMLElement} list
 */
async function follow(list) {
	if (followed.has(list)) return;
	followed.add(list);
	for (let more; list.isConnected && (more = find("[data-next]", list)) && !list.closest("details:not([open])"); ) {
		const answer = document.hidden ? null : await ask(more.dataset.next ?? "");
		if (answer?.ok) {
			const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
			more.replaceWith(...parse(answer.text).body.children);
			for (const line of [...list.children].slice(0, -keptLines)) line.remove();
			if (atEnd) list.scrollTop = list.scrollHeight;
		}
		if (!answer?.ok || find("[data-later]", list)) await sleep(feedEvery);
	}
	followed.delete(list);
}

/** @param {HTMLElement} root */
function followAll(root) {
	for (const more of all("[data-next]", root)) {
		if (more.parentElement) follow(more.parentElement);
	}
}

const clock = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });

whenShown(followAll);
whenShown((root) => {
	for (const time of all("time", root)) time.textContent = clock.format(new Date(time.getAttribute("datetime") ?? ""));
});
document.addEventListener("toggle", ({ target }) => {
	if (target instanceof HTMLElement && target.hasAttribute("data-keep")) followAll(target);
}, true);
on("click", "[data-refresh]", (_, event) => {
	event.preventDefault();
	refresh(true);
});
