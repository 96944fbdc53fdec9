// What a form shows, as it follows from what the form holds.

import { estimateIn } from "./estimate.js";
import { fill, optionsOf, read } from "./fields.js";
import { forms } from "./tabs.js";

const { decompose } = document.forms;
// Enough for the header of a wide table.
const HEADER_BYTES = 65_536;

function showWhatApplies(form) {
  for (const group of form.querySelectorAll("fieldset"))
    group.disabled = read(form, group.dataset.when) !== group.dataset.is;
  const metric = read(form, "metric") ?? form.dataset.metric;
  for (const note of form.querySelectorAll(".in-metric")) {
    note.textContent = estimateIn(note.nextElementSibling) ? "(estimated)" : metric ? `in ${metric}` : "";
  }
  // An option that changes the answer must not be out of sight.
  const { length } = optionsOf(form).filter((control) => control.value && control.closest("details"));
  for (const note of form.querySelectorAll(".set")) note.textContent = length ? ` (${length} set)` : "";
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

// Values are those of one family's parameter. For a table, the service chooses them.
for (const family of decompose.querySelectorAll("[name=family]")) {
  const isForTable = family.closest("fieldset").dataset.is === "table";
  family.addEventListener("input", () => {
    fill(decompose, { values: isForTable ? "" : family.selectedOptions[0].dataset.values });
  });
}
