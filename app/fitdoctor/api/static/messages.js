// A problem is shown beside the field that it is about, and names controls by their labels.

import { controlsOf, findControl, reveal } from "./fields.js";
import { keyField, UNAUTHORIZED } from "./service.js";
import { reword } from "./words.js";

// The service begins each fault with its field, as in "model.values[0]: ".
const FIELD = /^(?:\w+(?:\[\d+\])?\.)*(?<name>[a-z_]+)(?<places>(?:\[\d+\])*): /;
const BETWEEN_FAULTS = /(?<=\.) (?=[a-z_]+[\w.[\]]*: )/;
// The name that the page gave to pasted text means nothing to the user.
const PASTED = /^pasted-(?<side>\w+)\.txt: /;

let shown = 0;

/** One that `isQuiet` moves neither the focus nor the page. */
export function showProblem(form, problem, { isQuiet = false } = {}) {
  clearProblems(form);
  const isOfKey = keyField && (problem.status === UNAUTHORIZED || form === keyField.form);
  if (isOfKey) form.dispatchEvent(new Event("unauthorized", { bubbles: true }));
  const side = problem.message.match(PASTED)?.groups.side;
  const texts = problem.message.replace(PASTED, "").split(BETWEEN_FAULTS);
  const faults = isOfKey
    ? [{ control: keyField, text: problem.message }]
    : texts.map((text) => place(form, text, problem, side));
  const [message] = faults.map((fault) => show(form, fault));
  if (isQuiet) return;
  const { control } = faults[0];
  control?.focus({ preventScroll: true });
  (control ?? message).scrollIntoView({ block: "center" });
  message.scrollIntoView({ block: "nearest" });
}

export function clearProblems(form) {
  for (const within of [form, keyField?.form]) {
    for (const message of within?.querySelectorAll(".problem") ?? []) message.remove();
    for (const control of within?.querySelectorAll("[aria-invalid]") ?? []) {
      control.removeAttribute("aria-invalid");
      control.removeAttribute("aria-describedby");
    }
  }
}

/** The control that a fault is about, the others that it names, and its text in the page's words. */
function place(form, fault, { field, status }, side) {
  const prefix = fault.match(FIELD);
  const about = findControl(form, field ?? prefix?.groups.name);
  const index = about && prefix?.groups.places.match(/\d+/)?.[0];
  const { text, named } = reword(form, about && !field ? fault.slice(prefix[0].length) : fault, { isRefusal: true });
  // A refusal that names no field is about the file, where there is one.
  const uploads = status < 500 ? controlsOf(form).filter((control) => control.closest(".upload")) : [];
  const control = about ?? named[0] ?? findControl(form, side) ?? (uploads.length === 1 ? uploads[0] : undefined);
  const sentence = about ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return {
    control: control && inUse(control),
    named,
    text: index ? `Entry ${Number(index) + 1}: ${sentence}` : sentence,
  };
}

/** An upload with nothing in its box is used by its file picker. */
function inUse(control) {
  return (!control.value && control.closest(".upload")?.querySelector("input")) || control;
}

function show(form, { control, named = [], text }) {
  const message = Object.assign(document.createElement("p"), { id: `problem-${++shown}`, className: "problem full" });
  message.role = "alert";
  message.textContent = text;
  [control, ...named].filter(Boolean).forEach(reveal);
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", message.id);
  if (control) (control.closest(".upload") ?? control.parentElement).after(message);
  else form.querySelector(".primary").before(message);
  return message;
}
