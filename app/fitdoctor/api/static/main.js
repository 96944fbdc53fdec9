// Connects the forms to the service.

import { showBusy, showProblem, showReport } from "./answer.js";
import { decompositionRequest, logRequest, scoresRequest } from "./forms.js";
import { runJob } from "./job.js";
import { Problem, send, withQuery } from "./service.js";

const { scores, log, decompose } = document.forms;
let latest;

/** An answer that a newer question has overtaken is dropped. */
async function diagnose(request) {
  latest = request;
  showBusy();
  try {
    const html = await send(withQuery(request, { format: "html" }));
    if (request === latest) showReport(html, request);
  } catch (error) {
    if (request === latest) showProblem(error);
  }
}

function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit(scores, () => diagnose(scoresRequest(scores)));
onSubmit(log, () => diagnose(logRequest(log)));
onSubmit(decompose, () => runJob(decompositionRequest(decompose)));

for (const example of document.querySelectorAll("#examples button")) {
  const request = { path: `v1/diagnose/${example.dataset.kind}`, json: JSON.parse(example.dataset.request) };
  example.addEventListener("click", () => diagnose(request));
}

function takeLog() {
  const [file] = log.elements.file.files;
  if (!file) return;
  document.getElementById("log-name").textContent = file.name;
  document.querySelector('[name="tab"][value="log"]').checked = true;
  log.requestSubmit();
}

log.elements.file.addEventListener("change", takeLog);

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  if (files.length > 1) return showProblem(new Problem("Drop one file at a time."));
  // While a decomposition's form asks for a table, that is what a dropped file is.
  const table = decompose.elements.file;
  (table.offsetParent ? table : log.elements.file).files = files;
  if (!table.offsetParent) takeLog();
});

function showSource() {
  for (const fields of decompose.querySelectorAll("fieldset")) {
    fields.disabled = fields.name !== decompose.elements.source.value;
  }
}

function suggestValues() {
  decompose.elements.namedItem("values").value = decompose.elements.family.selectedOptions[0].dataset.values;
}

decompose.elements.source.addEventListener("change", showSource);
decompose.elements.family.addEventListener("change", suggestValues);
// On pageshow, because a browser puts back what was chosen before a reload only after this script has run.
addEventListener("pageshow", () => {
  showSource();
  if (!decompose.elements.namedItem("values").value) suggestValues();
});
