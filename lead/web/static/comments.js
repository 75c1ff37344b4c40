// Comments on the lines of a diff. Each keystroke is stored, and all of them go out with the next reply.

import { all, find, keyOf, make, on, recall, remember, whenShown } from "./page.js";

/**
 * @typedef {object} LineComment
 * @property {string} id
 * @property {string} path
 * @property {number} first
 * @property {number} line the last, under which it sits
 * @property {boolean} removed whether the numbers are those of the old side
 * @property {string} code
 * @property {string} text
 */

const name = `draft ${find("#act")?.dataset.draft} comments`;

/** @returns {LineComment[]} */
export const comments = () => recall(name, []);

/**
 * Forgets the comments that were sent, but none that was begun or edited meanwhile.
 * @param {LineComment[]} sent
 */
export function forgetComments(sent) {
	store(comments().filter((c) => !sent.some(({ id, text }) => id === c.id && text === c.text)));
}

/** @param {LineComment[]} list */
function store(list) {
	remember(name, list.length > 0 ? list : undefined);
	listPending();
}

/** @param {Element} row */
function placeOf(row) {
	const removed = row.matches(".del");
	return {
		path: row.closest(".file")?.querySelector("code")?.textContent ?? "",
		removed,
		line: Number(row.children[removed ? 0 : 1].textContent),
		code: row.children[2].textContent,
	};
}

/** @param {LineComment} c */
const title = (c) => `${c.path}:${c.first < c.line ? `${c.first}-` : ""}${c.line}`;

/**
 * Returns a box that edits a comment. Another box may edit the same one.
 * @param {LineComment} comment
 */
function editor(comment) {
	const text = make("textarea", {
		value: comment.text, rows: 2, placeholder: "Comment", ariaLabel: `Comment on ${title(comment)}`,
	});
	const remove = make("button", { type: "button", className: "plain" }, "Delete");
	const box = make("div", { className: "comment" }, make("p", {}, make("code", {}, title(comment)), remove), text);
	box.dataset.comment = comment.id;
	text.addEventListener("input", () => {
		comment.text = text.value;
		const list = comments();
		const known = list.some((c) => c.id === comment.id);
		store(known ? list.map((c) => (c.id === comment.id ? comment : c)) : [...list, comment]);
		for (const other of all(`[data-comment="${comment.id}"] textarea`)) {
			if (other !== text) Object.assign(other, { value: text.value });
		}
	});
	remove.addEventListener("click", () => {
		if (text.value.trim() && !confirm("Delete this comment?")) return;
		store(comments().filter((c) => c.id !== comment.id));
		for (const each of all(`.diff [data-comment="${comment.id}"]`)) each.closest("tr")?.remove();
	});
	return box;
}

/**
 * @param {Element} row
 * @param {LineComment} comment
 */
function putUnder(row, comment) {
	const box = editor(comment);
	box.append(make("small", {}, "It goes to the agent with your next reply."));
	row.after(make("tr", { className: "aside" }, make("td", { colSpan: 3 }, box)));
	return box;
}

/** Lists the comments in the reply's box, where one also stays after its line has gone. */
function listPending() {
	const list = comments();
	for (const box of all("#pending [data-comment]")) {
		if (!list.some((c) => c.id === box.dataset.comment)) box.parentElement?.remove();
	}
	for (const comment of list.filter((c) => !find(`#pending [data-comment="${c.id}"]`))) {
		const box = editor(comment);
		box.lastChild?.before(make("pre", { className: "output" }, comment.code));
		find("#pending")?.append(make("li", {}, box));
	}
	const written = list.filter((c) => c.text.trim()).length;
	find("#gathered")?.replaceChildren(written > 0 ? ` (${written})` : "");
}

/** @param {HTMLElement} root */
function placeAll(root) {
	listPending();
	const unplaced = comments().filter((c) => !find(`.diff [data-comment="${c.id}"]`));
	if (unplaced.length === 0) return;
	for (const row of all("[data-current] :is(.same, .add, .del)", root)) {
		const at = placeOf(row);
		for (const c of unplaced) {
			const here = c.path === at.path && c.line === at.line && c.removed === at.removed;
			if (here && c.code.split("\n").at(-1) === at.code) putUnder(row, c);
		}
	}
}

/** The row on which the last comment began, for a range. @type {{row: Element, box: HTMLElement} | undefined} */
let begun;

/**
 * Opens a comment on a row or, as a range, on all from the row of the last one.
 * @param {Element} row
 * @param {boolean} range
 */
export function commentOn(row, range = false) {
	if (!row.matches("[data-current] :is(.same, .add, .del)") || find("[data-closed]")) return;
	let rows = [row];
	if (range && begun?.row.parentElement === row.parentElement && row.parentElement) {
		const side = all(row.matches(".del") ? ".del" : ".same, .add", row.parentElement);
		const ends = [begun.row, row].map((end) => side.findIndex((other) => other === end)).sort((a, b) => a - b);
		if (ends[0] >= 0) rows = side.slice(ends[0], ends[1] + 1);
	}
	if (begun && !begun.box.querySelector("textarea")?.value) begun.box.closest("tr")?.remove();
	const places = rows.map(placeOf);
	const box = putUnder(rows[rows.length - 1], {
		...places[places.length - 1],
		id: Math.random().toString(36).slice(2),
		first: places[0].line,
		code: places.map((place) => place.code).join("\n"),
		text: "",
	});
	begun = { row, box };
	find("textarea", box)?.focus();
}

on("click", ".diff td:not(:last-child)", (cell, event) => cell.parentElement && commentOn(cell.parentElement, event.shiftKey));
whenShown(placeAll);
addEventListener("storage", ({ key }) => {
	if (key !== keyOf(name)) return;
	for (const box of all("[data-comment]")) box.closest("tr, li")?.remove();
	placeAll(document.body);
});
