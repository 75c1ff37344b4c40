// Sends forms without leaving the page, and keeps what is typed into them until the server has taken it.

import { comments, forgetComments } from "./comments.js";
import { refresh } from "./live.js";
import { ask, complain, find, inputs, keyOf, on, recall, remember, sleep, whenShown } from "./page.js";

/** How long a button that has just appeared takes no click, which was meant for what stood there before. */
const settleMs = 600;

const draftForm = find("form[data-draft]");
const draftName = `draft ${draftForm?.dataset.draft}`;
const fields = draftForm ? inputs("textarea[name], select, [name=candidates]", draftForm) : [];

/** @param {HTMLInputElement} field */
const nameOf = (field) => (field.type === "checkbox" ? `${field.name} ${field.value}` : field.name);

/** @param {HTMLInputElement} field */
const valueOf = (field) => (field.type === "checkbox" && !field.checked ? "" : field.value);

/** @returns {Record<string, string>} */
const typed = () => Object.fromEntries(fields.filter(valueOf).map((field) => [nameOf(field), valueOf(field)]));

const saveDraft = () => remember(draftName, fields.some(valueOf) ? typed() : undefined);

/**
 * Keeps of the draft only what was typed while it was being sent.
 * @param {Record<string, string>} sent
 */
function forgetDraft(sent) {
	const later = Object.entries(typed()).filter(([name, value]) => value !== sent[name]);
	const rest = later.map(([name, value]) => [name, value.startsWith(sent[name] ?? "") ? value.slice(sent[name]?.length) : value]);
	fillIn(Object.fromEntries(rest)); // or a key that is pressed before the next page has come would store it all again
	saveDraft();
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
	const sent = { draft: typed(), comments: comments() };
	if (sendsDraft) data.set("comments", JSON.stringify(sent.comments));
	const body = sendsDraft ? data : new URLSearchParams();
	if (!sendsDraft) data.forEach((value, name) => typeof value === "string" && body.append(name, value));
	form.ariaBusy = "true";
	const answer = await ask(form.getAttribute("action") ?? location.href, { method: "POST", body });
	if (answer?.next) {
		if (sendsDraft) {
			forgetDraft(sent.draft);
			forgetComments(sent.comments);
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
// A page that the browser has kept is out of date, and its form may have been sent.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
const draft = recall(draftName, null);
if (draft) fillIn(draft);

whenShown(async (root) => {
	const appeared = root.id === "decide" || (root.id === "main" && find("#done"));
	const buttons = appeared ? inputs(".yes button") : [];
	for (const button of buttons) button.disabled = true;
	await sleep(settleMs);
	for (const button of buttons) button.disabled = false;
});
