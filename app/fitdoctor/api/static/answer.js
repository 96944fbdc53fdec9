// The half of the page that shows a report. Each tab keeps its last one, and marks it once its form has changed.

import { curl } from "./curl.js";
import { controlsOf, textsOf } from "./fields.js";
import { reportOf } from "./report.js";
import { recall, remember } from "./storage.js";
import { currentForm } from "./tabs.js";
import { uploadsOf } from "./uploads.js";

const [answer, report, commandText, copied] = ["answer", "report", "curl", "copied"].map((id) =>
  document.getElementById(id),
);

/** Equal for as long as a form asks the same. */
export function stateOf(form) {
  return JSON.stringify([textsOf(controlsOf(form)), uploadsOf(form).map(({ stamp }) => stamp)]);
}

/** What an answer keeps of its request, which itself may hold files. */
export async function describe(request) {
  return { name: request.name, sentAs: request.parts?.[0].file.name, ...(await curl(request)) };
}

export function answerOf(form) {
  return recall(`answer ${form.id}`);
}

/** An answer is {html, state, name?, sentAs?, command, note, estimate?}. A newer one to the same files stays open as it was. */
export function setAnswer(form, given, { isUpdate = false } = {}) {
  remember(`answer ${form.id}`, { ...given, day: new Date().toISOString().slice(0, 10) });
  if (form !== currentForm()) return;
  const wasOpen = report.querySelector("details")?.open;
  render();
  if (isUpdate) report.querySelector("details").open = wasOpen;
}

export function setBusy(isBusy) {
  answer.ariaBusy = String(isBusy);
}

export function goToAnswer() {
  answer.focus({ preventScroll: true });
  answer.scrollIntoView();
}

function render() {
  const form = currentForm();
  const shown = answerOf(form);
  for (const empty of answer.querySelectorAll(".empty")) empty.hidden = Boolean(shown) || empty.dataset.tab !== form.id;
  document.getElementById("command").hidden = !shown;
  document.getElementById("estimate").hidden = !shown?.estimate;
  report.replaceChildren(...(shown ? [reportOf(form, shown)] : []));
  document.getElementById("command-note").textContent = shown?.note ?? "";
  commandText.textContent = shown?.command ?? "";
  copied.textContent = "";
  markIfOutdated();
}

export function markIfOutdated() {
  const shown = answerOf(currentForm());
  document.getElementById("outdated").hidden = !shown || shown.state === stateOf(currentForm());
}

document.addEventListener("tab", render);
for (const type of ["input", "upload"]) document.addEventListener(type, markIfOutdated);

document.getElementById("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(commandText.textContent);
    copied.textContent = "Copied.";
  } catch {
    // Browsers keep the clipboard from a page that came by plain HTTP.
    getSelection().selectAllChildren(commandText);
    copied.textContent = "Selected. Copy it with your keyboard or menu.";
  }
});
