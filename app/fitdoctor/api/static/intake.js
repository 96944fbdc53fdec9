// Whatever is dropped or pasted anywhere on the page goes to the upload that it is most likely meant for.

import { fill } from "./fields.js";
import { chosenEntries, droppedEntries } from "./files.js";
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

/** Pasting into a field is editing, unless it replaces all that an upload's box holds. */
function isEditing(target) {
  if (!target.matches?.("input:not([type=radio], [type=file]), textarea")) return false;
  return !target.closest(".upload") || !isAllSelected(target);
}

document.addEventListener("paste", (event) => {
  const { files } = event.clipboardData;
  const text = event.clipboardData.getData("text/plain");
  // A spreadsheet puts a picture of its cells beside their text.
  const areFiles = files.length > 0 && !files[0].type.startsWith("image/");
  if (!areFiles && (isEditing(event.target) || !text.trim())) return;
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
  destination(event.target).takeFiles(droppedEntries(event.dataTransfer));
});
