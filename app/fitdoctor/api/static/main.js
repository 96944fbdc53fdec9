// Connects the forms to the service, and to each other.

import "./intake.js";
import { answerOf } from "./answer.js";
import { handOver } from "./estimate.js";
import { clear, controlsOf, fill, findControl, missingControl, read, textsOf } from "./fields.js";
import { follow } from "./following.js";
import { suggestColumns } from "./hints.js";
import { Job } from "./job.js";
import { connectKey } from "./key.js";
import { forgetChoices, showChoices } from "./log.js";
import { forgetOptions, wasSent } from "./options.js";
import { ask } from "./question.js";
import { keyField } from "./service.js";
import { recall, remember } from "./storage.js";
import { currentForm, forms, openTab } from "./tabs.js";
import { uploadsOf } from "./uploads.js";

const { log, scores, curve, compare, decompose, floor } = document.forms;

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

if (keyField) connectKey();

for (const form of forms) {
  const texts = recall(`form ${form.id}`) ?? {};
  // Files do not outlive a reload, so neither do the options of a log that was one.
  if (form !== log || texts.log) fill(form, texts);
  form.addEventListener("input", () => remember(`form ${form.id}`, textsOf(controlsOf(form))));
}
openTab(currentForm());

// The options of a comparison serve both sides, so a new log on one side keeps them.
for (const form of [log, curve, decompose, floor]) {
  form.addEventListener("upload", ({ detail }) => detail.isNew && forgetOptions(form), { capture: true });
}

for (const form of [log, scores, curve, compare]) {
  const onJson = form === log ? showChoices : undefined;
  onSubmit(form, () => ask(form, { onJson }));
  form.addEventListener("upload", ({ detail }) => detail.isWhole && proceed(form));
  form.addEventListener("change", ({ target }) => {
    if (target.matches("select") && wasSent(form)) ask(form, { onJson, isQuiet: true });
  });
}
follow(log, () => ask(log, { onJson: showChoices, isQuiet: true }));

for (const form of [decompose, floor]) {
  const job = new Job(form);
  onSubmit(form, () => job.start());
  form.addEventListener("upload", ({ detail }) => detail.isWhole && findControl(form, "target").focus());
  form.addEventListener("focusin", () => uploadsOf(form).forEach(suggestColumns));
}

for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => {
    clear(button.form, controlsOf(button.form));
    if (button.form === log) forgetChoices();
    fill(button.form, JSON.parse(button.dataset.example));
    button.form.requestSubmit();
  });
}

for (const button of document.querySelectorAll("#estimate button")) {
  button.addEventListener("click", () => {
    const form = document.forms[button.value];
    // The service finds a metric of the log that the estimate is in, unless a target has settled it.
    if (form === log && !read(log, "target")) fill(log, { metric: "" });
    fill(form, { best_possible: handOver(answerOf(floor).estimate) });
    openTab(form);
    proceed(form);
  });
}
