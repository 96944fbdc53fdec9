// Connects the forms to the service, and to each other.

import "./intake.js";
import { answerOf } from "./answer.js";
import { handOver } from "./estimate.js";
import { clear, controlsOf, fill, findControl, missingControl, reveal, textsOf } from "./fields.js";
import { suggestColumns } from "./hints.js";
import { Job } from "./job.js";
import { forgetOptions, showChoices } from "./log.js";
import { ask } from "./question.js";
import { keyField } from "./service.js";
import { recall, remember } from "./storage.js";
import { currentForm, forms, openTab } from "./tabs.js";
import { uploadsOf } from "./uploads.js";

const { log, scores, curve, compare, decompose, floor } = document.forms;
const NO_TABLE_OPTIONS = { target: "", groups: "", time: "", ignore: "", loss: "", holdout: "" };

function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** Submits a form that has all it needs, or else goes to the first thing that it lacks. */
function proceed(form) {
  const lacking = uploadsOf(form).find(({ isEmpty }) => isEmpty)?.picker ?? missingControl(form);
  if (lacking) lacking.focus();
  else form.requestSubmit();
}

if (keyField) {
  keyField.value = recall("key") ?? "";
  keyField.addEventListener("input", () => remember("key", keyField.value));
  onSubmit(keyField.form, () => currentForm().requestSubmit());
}

// Files do not outlive a reload, so neither do the options of a log.
for (const form of forms.filter((form) => form !== log)) {
  fill(form, recall(`form ${form.id}`) ?? {});
  // An option that changes the answer must not come back out of sight.
  for (const control of controlsOf(form).filter(({ value }) => value)) reveal(control);
  form.addEventListener("input", () => remember(`form ${form.id}`, textsOf(form)));
}
openTab(currentForm());

onSubmit(log, () => ask(log, showChoices));
log.addEventListener("upload", () => log.requestSubmit());

for (const form of [scores, curve, compare]) onSubmit(form, () => ask(form));
compare.addEventListener("upload", () => proceed(compare));

for (const form of [decompose, floor]) {
  const job = new Job(form);
  onSubmit(form, () => job.start());
  form.addEventListener("replace", () => fill(form, NO_TABLE_OPTIONS));
  form.addEventListener("upload", () => findControl(form, "target").focus());
  form.addEventListener("focusin", () => uploadsOf(form).forEach(suggestColumns));
}

for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => {
    clear(button.form);
    if (button.form === log) forgetOptions();
    fill(button.form, JSON.parse(button.dataset.example));
    button.form.requestSubmit();
  });
}

for (const button of document.querySelectorAll("#estimate button")) {
  button.addEventListener("click", () => {
    const form = document.forms[button.value];
    fill(form, { best_possible: handOver(answerOf(floor).estimate) });
    openTab(form);
    proceed(form);
  });
}
