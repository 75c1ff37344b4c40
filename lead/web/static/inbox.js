// The inbox's ticks, and the buttons that count them.

import { inputs, on, whenShown } from "./page.js";

function countTicks() {
	const boxes = inputs("[name=change]");
	const ticked = boxes.filter((box) => box.checked).length;
	for (const box of inputs("#all")) {
		Object.assign(box, { checked: ticked === boxes.length, indeterminate: ticked > 0 && ticked < boxes.length });
	}
	for (const button of inputs("[data-ticked]")) {
		button.disabled = ticked === 0;
		button.textContent = button.textContent.replace(/^Approve( \d+)?/, ticked > 0 ? `Approve ${ticked}` : "Approve");
	}
}

on("change", "#all, [name=change]", (changed) => {
	if (changed.id === "all") for (const box of inputs("[name=change]")) box.checked = changed.matches(":checked");
	countTicks();
});
whenShown(countTicks);
