// What every script needs: elements, notices, the server, and what the browser remembers.

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {string} html */
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/**
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {HTMLElement | null}
 */
export const find = (selector, root = document) => root.querySelector(selector);

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
export const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
export const inputs = (selector, root = document) => /** @type {HTMLInputElement[]} */ (all(selector, root));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
	const element = document.createElement(tag);
	Object.assign(element, properties);
	element.append(...children);
	return element;
}

/**
 * Handles an event on whatever matches, now or later.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Type]) => unknown} handle
 */
export function on(type, selector, handle) {
	document.addEventListener(type, (event) => {
		const element = event.target instanceof Element && event.target.closest(selector);
		if (element instanceof HTMLElement) handle(element, event);
	});
}

/** @type {((root: HTMLElement) => void)[]} */
const dressers = [];

/**
 * Has a function called with the page, and later with each part that the server sends.
 * @param {(root: HTMLElement) => void} dresser
 */
export const whenShown = (dresser) => dressers.push(dresser);

/** @param {HTMLElement} root */
export const shown = (root) => dressers.forEach((dress) => dress(root));

/**
 * @param {string} id of a notice
 * @param {boolean} visible
 */
export const notify = (id, visible) => document.getElementById(id)?.toggleAttribute("hidden", !visible);

/** @param {string} text why something was not done, or "" */
export function complain(text) {
	find("#problem")?.replaceChildren(text.trim());
	notify("problem", text !== "");
}

/**
 * Returns the server's answer, or null if there is none for this person. A notice then says why.
 * @param {string} url
 * @param {RequestInit & {headers?: Record<string, string>}} options
 */
export async function ask(url, options = {}) {
	const headers = { "Muster-Script": "yes", ...options.headers };
	const answer = await fetch(url, { ...options, headers })
		.then(async (r) => ({ ok: r.ok, status: r.status, next: r.headers.get("Muster-Next"), text: await r.text() }))
		.catch(() => null);
	const away = !answer || answer.status > 500; // as a proxy says it
	notify("expired", answer?.status === 401);
	notify("away", away);
	return away || answer.status === 401 ? null : answer;
}

/** @param {string} name */
export const keyOf = (name) => `${document.body.dataset.base} ${document.body.dataset.who} ${name}`;

/** What the browser's storage has refused lasts as long as the page. @type {Map<string, string | null>} */
const unstored = new Map();

/**
 * Returns what this browser remembers for this person.
 * @template T
 * @param {string} name
 * @param {T} otherwise
 * @returns {T}
 */
export function recall(name, otherwise) {
	try {
		return JSON.parse((unstored.has(name) ? unstored.get(name) : localStorage.getItem(keyOf(name))) ?? "").value;
	} catch {
		return otherwise;
	}
}

/**
 * @param {string} name
 * @param {unknown} value or undefined, to forget it
 */
export function remember(name, value) {
	const text = value === undefined ? null : JSON.stringify({ value, at: Date.now() });
	try {
		if (text === null) localStorage.removeItem(keyOf(name));
		else localStorage.setItem(keyOf(name), text);
		unstored.delete(name);
	} catch {
		unstored.set(name, text);
	}
}

addEventListener("beforeunload", (event) => {
	if ([...unstored].some(([name, text]) => text && name.startsWith("draft "))) event.preventDefault();
});

/** Notes where the pages lie, for the dashboard's bare address, and forgets the marks on tasks of long ago. */
export function tidyStorage() {
	const longAgo = Date.now() - 90 * 24 * 3600 * 1000;
	try {
		for (const [key, text] of Object.entries(localStorage)) {
			if (key.startsWith(keyOf("marks ")) && JSON.parse(text).at < longAgo) localStorage.removeItem(key);
		}
		localStorage.setItem("home", document.body.dataset.base ?? "");
	} catch {
		// The pages work without it.
	}
}
