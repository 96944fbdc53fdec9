// What a form shows, as it follows from what the form holds.

import { splitTable } from "./columns.js";
import { fill, findControl, labelOf, read } from "./fields.js";
import { forms } from "./tabs.js";

const { curve, decompose } = document.forms;
const X_COLUMNS = {
  "learning-curve": { label: "Rows", hint: "100\n200\n…" },
  history: { label: "Steps", hint: "optional" },
  sweep: { label: "Values", hint: "2\n4\n…" },
  iterations: { label: "Names", hint: "optional" },
};
// Enough for the header of a wide table.
const HEADER_BYTES = 65_536;

function showWhatApplies(form) {
  for (const group of form.querySelectorAll("fieldset"))
    group.disabled = read(form, group.dataset.when) !== group.dataset.is;
  const metric = read(form, "metric") ?? form.dataset.metric;
  for (const note of form.querySelectorAll(".in-metric")) note.textContent = metric ? `in ${metric}` : "";
}

function nameFirstColumn() {
  const column = findControl(curve, "x");
  const { label, hint } = X_COLUMNS[read(curve, "kind")];
  labelOf(column).textContent = label;
  column.placeholder = hint;
}

/** Only suggestions: the service reads the table, and lists its columns if a name is wrong. */
export async function suggestColumns(upload) {
  const start = (await upload.entries?.[0].file.slice(0, HEADER_BYTES).text()) ?? upload.box.value;
  const names = start.includes("\0") ? [] : start.split(/\r?\n/, 1)[0].split(/[,;\t]/);
  document.getElementById("columns").replaceChildren(...names.map((name) => new Option(name.replaceAll('"', ""))));
}

for (const form of forms) {
  form.addEventListener("input", () => showWhatApplies(form));
  showWhatApplies(form);
}

nameFirstColumn();
findControl(curve, "kind").addEventListener("input", nameFirstColumn);
findControl(curve, "x").addEventListener("paste", (event) => {
  const columns = splitTable(event.clipboardData.getData("text/plain"));
  if (!columns) return;
  event.preventDefault();
  fill(curve, columns);
});
findControl(decompose, "family").addEventListener("input", ({ target }) => {
  fill(decompose, { values: target.selectedOptions[0].dataset.values });
});
