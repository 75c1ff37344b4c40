// Colours the rows of a diff.

import hljs from "./highlight/highlight.min.js";
import { all, make, parse, sleep } from "./page.js";

// The time that highlighting takes can grow faster than the text.
const longestLine = 500;
const linesAtOnce = 300;

/** @type {WeakSet<Element>} */
const coloured = new WeakSet();

/**
 * Returns, for each line of some code, the class of each of its characters. Only those are taken from the highlighter.
 * @param {string} code
 * @param {string} language
 */
function classesOf(code, language) {
	const root = parse(`<div>${hljs.highlight(code, { language, ignoreIllegals: true }).value}</div>`).body;
	/** @type {string[][]} */
	const lines = [[]];
	const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
	if (root.textContent !== code) return lines;
	for (let text; (text = texts.nextNode()); ) {
		for (const [i, piece] of (text.nodeValue ?? "").split("\n").entries()) {
			if (i > 0) lines.push([]);
			lines[lines.length - 1].push(...Array(piece.length).fill(text.parentElement?.className ?? ""));
		}
	}
	return lines;
}

/**
 * Wraps the cell's text in spans, inside the marks of its changed words.
 * @param {Element} cell
 * @param {string[]} classes
 */
function paint(cell, classes) {
	let at = 0;
	for (const node of [...cell.childNodes]) {
		const text = node.textContent ?? "";
		const spans = [];
		for (let start = 0, end = 1; start < text.length; end++) {
			if (end < text.length && classes[at + end] === classes[at + start]) continue;
			spans.push(make("span", { className: classes[at + start] ?? "" }, text.slice(start, end)));
			start = end;
		}
		if (node instanceof Element) node.replaceChildren(...spans);
		else node.replaceWith(...spans);
		at += text.length;
	}
}

/**
 * Colours consecutive lines of one side together, since a comment or a string may span them.
 * @param {Element} file
 * @param {string} path
 */
export async function colour(file, path) {
	const language = path.split(/[./]/).pop() ?? "";
	if (!hljs.getLanguage(language)) return;
	for (const side of [".same, .add, .gap", ".same, .del, .gap"]) {
		/** @type {Element[][]} */
		const stretches = [[]];
		for (const row of all(side, file)) {
			if (row.matches(".gap") || stretches[stretches.length - 1].length === linesAtOnce) stretches.push([]);
			const cell = row.children[2];
			if (cell && cell.textContent.length <= longestLine) stretches[stretches.length - 1].push(cell);
		}
		for (const cells of stretches.filter((cells) => !cells.every((cell) => coloured.has(cell)))) {
			const lines = classesOf(cells.map((cell) => cell.textContent).join("\n"), language);
			cells.forEach((cell, i) => {
				if (!coloured.has(cell)) paint(cell, lines[i] ?? []);
				coloured.add(cell);
			});
			await sleep(0);
		}
	}
}
