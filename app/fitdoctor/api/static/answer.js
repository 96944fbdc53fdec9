// The half of the page that shows a report or a problem.

import { curl } from "./curl.js";
import { keyField } from "./service.js";

const answer = document.getElementById("answer");
const problem = document.getElementById("problem");
const report = document.getElementById("report");
const command = document.getElementById("command");
const commandText = document.getElementById("curl");
const copied = document.getElementById("copied");
const save = document.getElementById("save");

export function showBusy() {
  answer.ariaBusy = "true";
}

/** The report is the service's own HTML, so the page says exactly what a saved report says. */
export function showReport(html, request) {
  clear();
  report.append(new DOMParser().parseFromString(html, "text/html").querySelector(".report"));
  commandText.textContent = curl(request);
  URL.revokeObjectURL(save.href);
  save.href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  command.hidden = false;
  goToAnswer();
}

export function showProblem(error) {
  clear();
  problem.textContent = error.message;
  problem.hidden = false;
  if (error.status === 401 && keyField) keyField.focus();
  else goToAnswer();
}

function clear() {
  answer.ariaBusy = "false";
  problem.hidden = command.hidden = true;
  copied.textContent = "";
  report.replaceChildren();
}

function goToAnswer() {
  answer.focus({ preventScroll: true });
  answer.scrollIntoView();
}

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
