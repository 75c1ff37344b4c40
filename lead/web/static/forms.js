// Sends forms without leaving the page, and keeps what is typed into them until the server has taken it.

import { comments, forgetComments } from "./comments.js";
import { refresh } from "./live.js";
import { all, ask, complain, find, inputs, keyOf, on, recall, remember, sleep, whenShown } from "./page.js";

/** How long a button that has just appeared takes no click, which was meant for what stood there before. */
const settleMs = 600;

const draftForm = find("form[data-draft]");
const draftName = `draft ${draftForm?.dataset.draft}`;
const fields = draftForm ? inputs("textarea[name], select, [name=candidates]", draftForm) : [];

/** @param {HTMLInputElement} field */
const nameOf = (field) => (field.type === "checkbox" ? `${field.name} ${field.value}` : field.name);

/** @param {HTMLInputElement} field */
const valueOf = (field) => (field.type === "checkbox" && !field.checked ? "" : field.value);

function saveDraft() {
	const filled = fields.filter(valueOf).map((field) => [nameOf(field), valueOf(field)]);
	remember(draftName, filled.length > 0 ? Object.fromEntries(filled) : undefined);
}

/** @param {Record<string, string>} draft */
function fillIn(draft) {
	for (const field of fields) {
		const value = draft[nameOf(field)] ?? "";
		if (field.type !== "checkbox") field.value = value;
		else if ((field.checked = value !== "")) field.closest("details")?.setAttribute("open", "");
	}
}

/**
 * Returns whether the person wants to go on with what a button does.
 * @param {HTMLElement | null} button
 * @param {boolean} sendsDraft
 */
function confirmed(button, sendsDraft) {
	const unsent = !sendsDraft && (fields.some(valueOf) || comments().some((comment) => comment.text.trim()));
	const warning = unsent && "Your reply is not sent with this. It stays here as a draft. Go on?";
	const question = [button?.dataset.confirm, warning].filter(Boolean).join("\n\n");
	return !question || confirm(question);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
	const sendsDraft = button?.hasAttribute("data-default") ?? false;
	if (form.ariaBusy === "true" || !confirmed(button, sendsDraft)) return;
	const data = new FormData(form, button);
	if (sendsDraft) data.set("comments", JSON.stringify(comments()));
	const body = sendsDraft ? data : new URLSearchParams();
	if (!sendsDraft) data.forEach((value, name) => typeof value === "string" && body.append(name, value));
	form.ariaBusy = "true";
	const answer = await ask(form.getAttribute("action") ?? location.href, { method: "POST", body });
	if (answer?.next) {
		if (sendsDraft) {
			remember(draftName, undefined);
			forgetComments();
		}
		const next = new URL(answer.next, location.href);
		if (next.pathname + next.search === location.pathname + location.search) {
			history.replaceState(null, "", next);
			scrollTo(0, 0);
			location.reload();
		} else location.assign(next);
		return;
	}
	if (answer) await refresh(true);
	complain(answer?.text ?? "No answer came, so it may not have been done. What you typed is kept; try again.");
	form.ariaBusy = null;
}

on("submit", "form[data-send]", (form, event) => {
	event.preventDefault();
	if (form instanceof HTMLFormElement) send(form, event.submitter);
});
on("input", "form[data-draft]", saveDraft);
on("click", "#problem", () => getSelection()?.isCollapsed && complain(""));
on("click", "[data-reply]", (_, event) => {
	event.preventDefault();
	find("#act")?.scrollIntoView({ block: "center" });
	find("#act textarea")?.focus({ preventScroll: true });
});

// A pasted screenshot is attached.
on("paste", "form[data-draft]", (form, event) => {
	const [chooser] = inputs("[type=file]", form);
	const pasted = [...(event.clipboardData?.files ?? [])];
	if (pasted.length === 0 || event.clipboardData?.types.includes("text/plain")) return;
	const files = new DataTransfer();
	for (const file of chooser.files ?? []) files.items.add(file);
	for (const file of pasted) files.items.add(new File([file], `${files.files.length + 1}-${file.name}`));
	chooser.files = files.files;
	event.preventDefault();
});

addEventListener("storage", ({ key }) => key === keyOf(draftName) && fillIn(recall(draftName, {})));
addEventListener("pageshow", ({ persisted }) => {
	for (const form of all("form")) form.ariaBusy = null;
	if (persisted) refresh(true);
});
const draft = recall(draftName, null);
if (draft) fillIn(draft);

whenShown(async (root) => {
	const appeared = root.id === "decide" || (root.id === "main" && find("#done"));
	const buttons = appeared ? inputs(".yes button") : [];
	for (const button of buttons) button.disabled = true;
	await sleep(settleMs);
	for (const button of buttons) button.disabled = false;
});
