// One form shows at a time. A tab is named by its form's id.

import { recall, remember } from "./storage.js";

export const forms = [...document.querySelectorAll("#questions form")];
const tabs = [...document.getElementsByName("tab")];

export function currentForm() {
  return document.forms[recall("tab")] ?? forms[0];
}

export function openTab(form) {
  remember("tab", form.id);
  for (const other of forms) other.hidden = other !== form;
  for (const tab of tabs) tab.checked = tab.value === form.id;
  document.dispatchEvent(new Event("tab"));
}

for (const tab of tabs) tab.addEventListener("change", () => openTab(document.forms[tab.value]));
