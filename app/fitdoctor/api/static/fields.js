// Reading and filling a form's controls.

import { Problem } from "./problem.js";

/** Those that apply now. A closed "More options" still counts. */
export function controlsOf(form) {
  const named = [...form.querySelectorAll("[name]:enabled")];
  return named.filter((control) => !control.parentElement.hidden);
}

export function findControl(form, name) {
  return controlsOf(form).find(
    (control) => control.name === name || control.dataset.aliases?.split(" ").includes(name),
  );
}

export function labelOf(control) {
  return control.labels[0]?.querySelector(".label");
}

export function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
}

export function missingControl(form) {
  return controlsOf(form).find((control) => control.required && !control.value.trim());
}

/** What `parse` makes of one control's text, or undefined where it is blank. */
export function read(form, name, parse = (text) => text) {
  const control = findControl(form, name);
  if (!control?.value.trim()) return undefined;
  try {
    // A column may begin with an empty line.
    return parse(control.type === "textarea" ? control.value : control.value.trim());
  } catch (error) {
    throw error instanceof Problem ? new Problem(error.message, { field: name }) : error;
  }
}

/** The same for several controls, from their parsers by name. */
export function readAll(form, parsers) {
  const entries = Object.entries(parsers).map(([name, parse]) => [name, read(form, name, parse)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function textsOf(form) {
  return Object.fromEntries(controlsOf(form).map((control) => [control.name, control.value]));
}

/** Every listener hears of it, as if the user had typed. Fields are filled in order, since one may reveal another. */
export function fill(form, texts) {
  for (const [name, text] of Object.entries(texts)) {
    const control = findControl(form, name);
    if (!control) continue;
    control.value = text;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

/** Empties every control but the one named `kept`. A list goes back to its first option. */
export function clear(form, kept) {
  const controls = controlsOf(form).filter((control) => control.name !== kept);
  fill(form, Object.fromEntries(controls.map((control) => [control.name, control.options?.[0].value ?? ""])));
}
