// An upload is a place to drop or choose files, with a box to paste into. It holds files or text, never both.
// It sends the event "upload" when it takes something. That `isNew` unless it is what was there before, grown or not,
// and `isWhole` unless the user is still typing it.

import { fill } from "./fields.js";
import { chosenEntries, continues, snapshot, stampOf, topNames } from "./files.js";
import { clearProblems, showProblem } from "./messages.js";
import { Problem } from "./problem.js";
import { zip } from "./zip.js";

const NAMES_SHOWN = 3;
const GONE = "This is no longer where it was dropped from. The report is of the last copy.";

/** An empty box counts too. */
export function isAllSelected(box) {
  return box.selectionEnd - box.selectionStart === box.value.length;
}

class Upload {
  /** Undefined where nothing was given, or text was. */
  entries;
  /** Lists the same files anew, where the browser allows that. */
  #list;

  constructor(element) {
    this.element = element;
    this.box = element.querySelector("textarea");
    this.picker = element.querySelector(".drop input");
    this.isOptional = "optional" in element.dataset;
    for (const picker of element.querySelectorAll("[type=file]")) {
      picker.addEventListener("change", () => {
        const [isChosen, entries] = [picker.files.length > 0, chosenEntries(picker.files)];
        // Or choosing the same file again would go unnoticed.
        picker.value = "";
        if (isChosen) this.takeFiles(entries);
      });
    }
    element.querySelector(".remove").addEventListener("click", () => {
      this.takeText("");
      this.picker.focus();
    });
    this.box.addEventListener("beforeinput", () => {
      if (!isAllSelected(this.box) || this.isEmpty) return;
      this.#hold(undefined);
      this.#announce({ isNew: true, isWhole: false });
    });
    this.box.addEventListener("input", () => this.#hold(undefined));
  }

  get isEmpty() {
    return !this.entries && !this.box.value.trim();
  }

  get canReread() {
    return Boolean(this.#list);
  }

  get stamp() {
    return stampOf(this.entries ?? []);
  }

  /** For the report and its file. Pasted text has none. */
  get name() {
    const names = topNames(this.entries ?? []);
    return names.length > NAMES_SHOWN ? `${names[0]} and ${names.length - 1} more` : names.join(", ");
  }

  /** Takes entries, or a function that lists them. */
  async takeFiles(given) {
    const list = Array.isArray(given) ? undefined : given;
    try {
      const entries = await snapshot(list ? await list() : given);
      if (entries.length > 1 && !this.picker.multiple) throw new Problem("Drop one table at a time.");
      const isNew = !(await continues(this.entries, entries));
      fill(this.box.form, { [this.box.name]: "" });
      this.#hold(entries, list);
      this.#announce({ isNew, isWhole: true });
    } catch (error) {
      const message = error instanceof Problem ? error.message : "This file could not be read. Choose it again.";
      showProblem(this.box.form, new Problem(message, { field: this.box.name }));
    }
  }

  takeText(text) {
    // A box turns every line ending into a newline.
    const isNew = !this.box.value || !text.replace(/\r\n?/g, "\n").startsWith(this.box.value);
    fill(this.box.form, { [this.box.name]: text });
    this.#announce({ isNew, isWhole: Boolean(text) });
  }

  /** Whether the files have changed, and were taken again. One that is being written is left for the next time. */
  async reread() {
    const list = this.#list;
    try {
      const found = await list?.();
      const entries = found && stampOf(found) !== this.stamp && (await snapshot(found));
      if (!entries || list !== this.#list) return false;
      this.#hold(entries, list);
      return true;
    } catch (error) {
      const problem = error.name === "NotFoundError" ? new Problem(GONE) : error;
      if (problem instanceof Problem && !this.box.form.querySelector(".problem")) {
        showProblem(this.box.form, new Problem(problem.message, { field: this.box.name }), { isQuiet: true });
      }
      return false;
    }
  }

  /** The parts of a request under this field. Folders are packed, and so are several files unless they may go apart. */
  async parts(field, { apart = false } = {}) {
    const { name } = this.box;
    if (this.isEmpty) throw new Problem("Drop, choose or paste something here first.", { field: name });
    if (!this.entries) return [{ field, file: new File([this.box.value], `pasted-${name}.txt`), isPasted: true }];
    const areLoose = this.entries.every(({ path, file }) => path === file.name);
    if (areLoose && (apart || this.entries.length === 1)) return this.entries.map(({ file }) => ({ field, file }));
    const [first, ...others] = topNames(this.entries);
    return [{ field, file: await zip(this.entries, `${others.length ? "logs" : first}.zip`), packs: this.name }];
  }

  #hold(entries, list) {
    [this.entries, this.#list] = [entries, list];
    const title = this.element.querySelector("strong");
    title.textContent = this.name || title.dataset.empty;
    const time = new Date().toLocaleTimeString([], { timeStyle: "short" });
    const files = entries?.length > 1 ? `${entries.length} files, as they were` : "As it was";
    this.element.querySelector(".note").textContent = entries ? `${files} at ${time}` : "";
    this.element.querySelector(".remove").hidden = this.isEmpty;
  }

  #announce(detail) {
    clearProblems(this.box.form);
    this.element.dispatchEvent(new CustomEvent("upload", { bubbles: true, detail }));
  }
}

const uploads = [...document.querySelectorAll(".upload")].map((element) => new Upload(element));

/** Those of a form that apply now. */
export function uploadsOf(form) {
  return uploads.filter(({ box }) => box.form === form && box.matches(":enabled"));
}
