// Whatever is dropped or pasted anywhere on the page goes to the upload that it is most likely meant for.

import { fill } from "./fields.js";
import { chosenEntries, dropped } from "./files.js";
import { wasSent } from "./options.js";
import { currentForm, openTab } from "./tabs.js";
import { isAllSelected, uploadsOf } from "./uploads.js";

const { log, decompose } = document.forms;

/** The upload under the pointer, else the first empty one on this tab, else the log's. */
function destination(target) {
  if (currentForm() === decompose) fill(decompose, { data: "table" });
  if (!uploadsOf(currentForm()).length) openTab(log);
  const uploads = uploadsOf(currentForm());
  return (
    uploads.find(({ element }) => element.contains(target)) ?? uploads.find(({ isEmpty }) => isEmpty) ?? uploads.at(-1)
  );
}

/** Pasting into a field is editing. But several lines take the place of a log that has been sent, as a second log. */
function isEditing(target, text) {
  if (!target.matches?.("input:not([type=radio], [type=file], [type=checkbox]), textarea")) return false;
  if (!target.closest(".upload")) return true;
  const isAfterName = /[=:] *$/.test(target.value.slice(0, target.selectionStart));
  return !isAllSelected(target) && (isAfterName || !wasSent(target.form) || !text.trim().includes("\n"));
}

document.addEventListener("paste", (event) => {
  const { files } = event.clipboardData;
  const text = event.clipboardData.getData("text/plain");
  // A spreadsheet puts a picture of its cells beside their text.
  const areFiles = files.length > 0 && !files[0].type.startsWith("image/");
  if (!areFiles && (isEditing(event.target, text) || !text.trim())) return;
  event.preventDefault();
  if (areFiles) destination(event.target).takeFiles(chosenEntries(files));
  else destination(event.target).takeText(text);
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  destination(event.target).takeFiles(dropped(event.dataTransfer));
});
