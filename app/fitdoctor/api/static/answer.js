// The half of the page that shows a report. Each tab keeps its own, and only that of the open tab is in the document.

import { curl, preparation } from "./curl.js";
import { recall, remember } from "./storage.js";
import { currentForm } from "./tabs.js";

const answer = document.getElementById("answer");
const commandText = document.getElementById("curl");
const copied = document.getElementById("copied");
const save = document.getElementById("save");

/** What an answer keeps of its request, which itself may hold files. */
export function describe(request) {
  return { name: request.name, command: curl(request), note: preparation(request) };
}

export function answerOf(form) {
  return recall(`answer ${form.id}`);
}

/** An answer is {html, name?, command, note, estimate?}. Without one, the tab is emptied. */
export function setAnswer(form, given) {
  remember(`answer ${form.id}`, given && { ...given, day: new Date().toISOString().slice(0, 10) });
  if (form === currentForm()) render();
}

export function setBusy(isBusy) {
  answer.ariaBusy = String(isBusy);
}

export function goToAnswer() {
  answer.focus({ preventScroll: true });
  answer.scrollIntoView();
}

/** The report is the service's own HTML, so the page says exactly what a saved report says. */
function render() {
  const form = currentForm();
  const shown = answerOf(form);
  for (const empty of answer.querySelectorAll(".empty")) empty.hidden = Boolean(shown) || empty.dataset.tab !== form.id;
  document.getElementById("command").hidden = !shown;
  document.getElementById("estimate").hidden = !shown?.estimate;
  document.getElementById("report").replaceChildren();
  if (!shown) return;
  const report = named(shown);
  URL.revokeObjectURL(save.href);
  save.href = URL.createObjectURL(
    new Blob(["<!doctype html>\n", report.documentElement.outerHTML], { type: "text/html" }),
  );
  save.download = `fitdoctor-${(shown.name || form.id).replace(/[^\p{L}\p{N}]+/gu, "-")}-${shown.day}.html`;
  document.getElementById("report").append(report.querySelector(".report"));
  document.getElementById("command-note").textContent = shown.note;
  commandText.textContent = shown.command;
  copied.textContent = "";
}

/** The service names a single log itself, but keeps no name with a job or a comparison. */
function named({ html, name }) {
  const report = new DOMParser().parseFromString(html, "text/html");
  const subject = report.querySelector(".subject");
  if (name && !subject.textContent.startsWith(name)) subject.prepend(`${name} · `);
  return report;
}

document.addEventListener("tab", render);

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
