// Options belong to the log or table that they were sent with, and go when another takes its place.

import { estimateIn } from "./estimate.js";
import { clear, optionsOf, textsOf } from "./fields.js";

const sent = new Map();

export function noteSent(form) {
  sent.set(form, textsOf(optionsOf(form)));
}

export function wasSent(form) {
  return sent.has(form);
}

function isAsSent(control) {
  return control.value === (sent.get(control.form)?.[control.name] ?? "");
}

export function hasUnsentOptions(form) {
  return !optionsOf(form).every(isAsSent);
}

/** What was typed since is meant for the newcomer. A floor is that of the task, whichever run is judged. */
export function forgetOptions(form) {
  const used = optionsOf(form).filter((control) => isAsSent(control) && !estimateIn(control));
  // The choice between a function and a table is no option of the table.
  clear(
    form,
    used.filter(({ name }) => name !== "data"),
  );
  sent.delete(form);
}
