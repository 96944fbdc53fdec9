// A problem is shown beside the field that it is about, and names controls by their labels.

import { controlsOf, findControl, labelOf, reveal } from "./fields.js";
import { keyField, UNAUTHORIZED } from "./service.js";

// The service begins each fault with its field, as in "model.values[0]: ".
const FIELD = /^(?:\w+(?:\[\d+\])?\.)*(?<name>[a-z_]+)(?<places>(?:\[\d+\])*): /;
const BETWEEN_FAULTS = /(?<=\.) (?=[a-z_]+[\w.[\]]*: )/;
// What is in quotes is the user's own text, even where it is spelled like a field.
const QUOTE_OR_NAME = /"[^"]*"|(?<![\w=.-])[a-z_]+\b/g;
// A name without an underscore is an everyday word too. It counts only as in "set unit" or "train (95)".
const ASKED_FOR = /\b((?<!training )set|add|send|name|remove|give|in) $/i;
const ITS_VALUE = /^ (\(|has \d)/;

let shown = 0;

export function showProblem(form, problem) {
  clearProblems(form);
  const faults =
    problem.status === UNAUTHORIZED && keyField
      ? [{ control: keyField, text: problem.message }]
      : problem.message.split(BETWEEN_FAULTS).map((text) => place(form, text, problem));
  const [message] = faults.map((fault) => show(form, fault));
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
function place(form, fault, { field, status }) {
  const prefix = fault.match(FIELD);
  const about = findControl(form, field ?? prefix?.groups.name);
  const index = about && prefix?.groups.places.match(/\d+/)?.[0];
  const { text, named } = reword(form, about && !field ? fault.slice(prefix[0].length) : fault);
  // A refusal that names no field is about the file, where there is one.
  const uploads = status < 500 ? controlsOf(form).filter((control) => control.closest(".upload")) : [];
  const control = about ?? named[0] ?? (uploads.length === 1 ? uploads[0] : undefined);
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

function reword(form, fault) {
  const named = [];
  const text = fault.replace(QUOTE_OR_NAME, (word, start) => {
    const control = findControl(form, word);
    const [before, after] = [fault.slice(0, start), fault.slice(start + word.length)];
    const isField = word.includes("_") || ASKED_FOR.test(before) || ITS_VALUE.test(after);
    if (!control || !labelOf(control) || !isField) return word;
    named.push(control);
    return `“${labelOf(control).textContent}”`;
  });
  return { named, text: text.replace(/Add (“[^”]+”) \(true or false\)/, "Set $1") };
}

function show(form, { control, named = [], text }) {
  const message = Object.assign(document.createElement("p"), { id: `problem-${++shown}`, className: "problem full" });
  message.role = "alert";
  message.textContent = text;
  [control, ...named].filter(Boolean).forEach(reveal);
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", message.id);
  if (control) (control.closest(".upload, .columns") ?? control.parentElement).after(message);
  else form.querySelector(".primary").before(message);
  return message;
}
