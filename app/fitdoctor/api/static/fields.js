// Reading and filling a form's controls.

/** Those that apply now. A closed "More options" still counts. */
export function controlsOf(form) {
  const named = [...form.querySelectorAll("[name]:enabled")];
  return named.filter((control) => !control.parentElement.hidden);
}

/** Those other than the boxes of uploads. */
export function optionsOf(form) {
  return controlsOf(form).filter((control) => !control.closest(".upload"));
}

export function findControl(form, name) {
  return controlsOf(form).find((control) => control.name === name);
}

export function labelOf(control) {
  return control.labels[0]?.querySelector(".label")?.textContent;
}

export function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
}

export function missingControl(form) {
  return controlsOf(form).find((control) => control.required && !control.value.trim());
}

/** Undefined where it is blank. */
export function read(form, name) {
  return findControl(form, name)?.value.trim() || undefined;
}

export function textsOf(controls) {
  return Object.fromEntries(controls.map((control) => [control.name, control.value]));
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

export function clear(form, controls) {
  fill(form, Object.fromEntries(controls.map((control) => [control.name, ""])));
}
