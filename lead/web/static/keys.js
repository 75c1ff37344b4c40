// The keyboard. An element names the key that clicks it with data-key, and the one that goes to it with data-focus.

import { commentOn } from "./comments.js";
import { focusRow } from "./diff.js";
import { all, find } from "./page.js";

const stops = ".item a, .file:not([hidden])[open] :is(.same, .add, .del, .gap [value=all])";

/**
 * Moves the focus to the next or the previous of some elements. From elsewhere, it starts at the first in view.
 * @param {string} selector
 * @param {1 | -1} step
 */
function move(selector, step) {
	const list = all(selector);
	const from = document.activeElement?.closest(".item")?.querySelector("a") ?? document.activeElement;
	const way = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
	const next = from?.closest(".item, .file")
		? (step > 0 ? list : list.reverse()).find((e) => from.compareDocumentPosition(e) & way)
		: list.find((e) => e.getBoundingClientRect().top >= 0);
	focusRow(next);
	if (next?.matches("summary")) next.parentElement?.scrollIntoView();
	else next?.scrollIntoView({ block: "nearest" });
}

/** @type {Record<string, (focused: Element) => void>} */
const keys = {
	j: () => move(stops, 1),
	k: () => move(stops, -1),
	n: () => move(".file:not([hidden]) > summary", 1),
	p: () => move(".file:not([hidden]) > summary", -1),
	x: (focused) => focused.closest(".item")?.querySelector("input")?.click(),
	c: (focused) => commentOn(focused),
	C: (focused) => commentOn(focused, true),
	v: (focused) => {
		const summary = focused.closest(".file")?.querySelector("summary");
		summary?.focus();
		summary?.querySelector("input")?.click();
	},
};

/**
 * Returns whether the key has done something.
 * @param {KeyboardEvent} event
 * @param {Element} target
 */
function press({ key, ctrlKey, metaKey, altKey }, target) {
	if (target instanceof HTMLTextAreaElement) {
		const sends = key === "Enter" && (ctrlKey || metaKey);
		const row = target.closest("tr")?.previousElementSibling;
		if (row instanceof HTMLElement && (sends || key === "Escape")) focusRow(row);
		else if (key === "Escape") target.blur();
		else if (sends && target.form) find("button[data-default]", target.form)?.click();
		return sends || key === "Escape";
	}
	if (target.matches("[type=checkbox]") && key === "Enter") { // it would press the form's first button
		target.closest(".item")?.querySelector("a")?.click();
		return true;
	}
	if (ctrlKey || metaKey || altKey || target.matches("select, input:not([type=checkbox])")) return false;
	const focusable = all(`[data-focus="${CSS.escape(key)}"]`).find((e) => !e.matches(":checked"));
	const clickable = find(`[data-key="${CSS.escape(key)}"]:not([hidden])`);
	focusable?.focus();
	clickable?.click();
	keys[key]?.(target);
	return Boolean(focusable ?? clickable ?? keys[key]);
}

document.addEventListener("keydown", (event) => {
	if (event.target instanceof Element && !event.isComposing && press(event, event.target)) event.preventDefault();
});
