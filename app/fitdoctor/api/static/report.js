// The service's own report, arranged for the page: in its words, with its details folded away and a way to save it.

import { rewordReport } from "./words.js";

let savedAddress;

/** The service keeps no name with a job or a comparison, and knows a folder or a pasted text only as the file sent. */
function name(report, { name, sentAs }) {
  const subject = report.querySelector(".subject");
  const parts = [name, ...subject.textContent.split(" · ").filter((part) => part !== sentAs)];
  subject.textContent = parts.filter(Boolean).join(" · ");
}

/** A diagnosis comes folded. Of any other report, only what leads stays open, above the chart. */
function fold(report) {
  if (report.querySelector("details")) return;
  const details = document.createElement("details");
  details.append(Object.assign(document.createElement("summary"), { textContent: "Details" }));
  // What was assumed may be what makes the answer wrong.
  const guesses = Object.assign(document.createElement("ul"), { className: "notes" });
  guesses.append(...report.querySelectorAll(".guess"));
  report.querySelector("header").after(guesses);
  for (const list of report.querySelectorAll("section > ul")) if (!list.children.length) list.parentElement.remove();
  details.append(...report.querySelectorAll(".checked, section:not(.leads)"));
  report.querySelector("figure").before(...report.querySelectorAll("section"));
  report.append(details);
}

function saveButton(page, title) {
  URL.revokeObjectURL(savedAddress);
  const file = new Blob(["<!doctype html>\n", page.documentElement.outerHTML], { type: "text/html" });
  savedAddress = URL.createObjectURL(file);
  const download = `fitdoctor-${title.replace(/[^\p{L}\p{N}]+/gu, "-")}.html`;
  const fields = { id: "save", className: "button", textContent: "Save the report", href: savedAddress, download };
  return Object.assign(document.createElement("a"), fields);
}

export function reportOf(form, answer) {
  const page = new DOMParser().parseFromString(answer.html, "text/html");
  const report = page.querySelector(".report");
  name(report, answer);
  rewordReport(form, report);
  const save = saveButton(page, `${answer.name || form.id} ${answer.day}`);
  (report.querySelector(".gate") ?? report.querySelector("h1")).after(save);
  fold(report);
  return report;
}
