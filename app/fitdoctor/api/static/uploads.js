// An upload is a place to drop or choose files, with a box to paste into. It holds files or text, never both.
// It sends the event "replace" when what it held gives way to something else, and "upload" when it has taken something.

import { fill } from "./fields.js";
import { chosenEntries, continues, snapshot, topNames } from "./files.js";
import { clearProblems, showProblem } from "./messages.js";
import { Problem } from "./problem.js";
import { zip } from "./zip.js";

const NAMES_SHOWN = 3;

/** An empty box counts too. */
export function isAllSelected(box) {
  return box.selectionEnd - box.selectionStart === box.value.length;
}

class Upload {
  /** Undefined where nothing was given, or text was. */
  entries;
  #wasUsed = false;

  constructor(element) {
    this.element = element;
    this.box = element.querySelector("textarea");
    this.picker = element.querySelector("input");
    this.picker.addEventListener("change", () => {
      const entries = chosenEntries(this.picker.files);
      // Or choosing the same file again would go unnoticed.
      this.picker.value = "";
      if (entries.length) this.takeFiles(entries);
    });
    this.box.addEventListener("beforeinput", () => isAllSelected(this.box) && this.#giveWay());
    this.box.addEventListener("input", () => this.#hold(undefined));
  }

  get isEmpty() {
    return !this.entries && !this.box.value.trim();
  }

  /** For the report and its file. Pasted text has none. */
  get name() {
    const names = topNames(this.entries ?? []);
    return names.length > NAMES_SHOWN ? `${names[0]} and ${names.length - 1} more` : names.join(", ");
  }

  /** Takes entries, or a promise of them. */
  async takeFiles(found) {
    try {
      const entries = await snapshot(await found);
      if (entries.length > 1 && !this.picker.multiple) throw new Problem("Drop one table at a time.");
      if (!(await continues(this.entries, entries))) this.#giveWay();
      fill(this.box.form, { [this.box.name]: "" });
      this.#hold(entries);
      this.#announce("upload");
    } catch (error) {
      const message = error instanceof Problem ? error.message : "This file could not be read. Choose it again.";
      showProblem(this.box.form, new Problem(message, { field: this.box.name }));
    }
  }

  takeText(text) {
    // A box turns every line ending into a newline.
    if (!this.box.value || !text.replace(/\r\n?/g, "\n").startsWith(this.box.value)) this.#giveWay();
    fill(this.box.form, { [this.box.name]: text });
    this.#announce("upload");
  }

  /** The parts of a request under this field. Folders are packed, and so are several files unless they may go apart. */
  async parts(field, { apart = false } = {}) {
    const { name } = this.box;
    if (this.isEmpty) throw new Problem("Drop, choose or paste something here first.", { field: name });
    if (!this.entries) {
      const file = new File([this.box.value], `pasted-${name}.txt`);
      return [{ field, file, preparation: `First save what you pasted as ${file.name}.` }];
    }
    const areLoose = this.entries.every(({ path, file }) => path === file.name);
    if (areLoose && (apart || this.entries.length === 1)) return this.entries.map(({ file }) => ({ field, file }));
    const [first, ...others] = topNames(this.entries);
    const file = await zip(this.entries, `${others.length ? "logs" : first}.zip`);
    return [{ field, file, preparation: `First pack ${this.name} as ${file.name}.` }];
  }

  #hold(entries) {
    this.entries = entries;
    this.#wasUsed ||= !this.isEmpty;
    const title = this.element.querySelector("strong");
    title.textContent = this.name || title.dataset.empty;
    const time = new Date().toLocaleTimeString([], { timeStyle: "short" });
    const files = entries?.length > 1 ? `${entries.length} files, as they were` : "As it was";
    this.element.querySelector(".note").textContent = entries ? `${files} at ${time}` : "";
  }

  #giveWay() {
    if (this.#wasUsed) this.#announce("replace");
    this.#wasUsed = false;
  }

  #announce(type) {
    clearProblems(this.box.form);
    this.element.dispatchEvent(new CustomEvent(type, { bubbles: true, detail: this }));
  }
}

const uploads = [...document.querySelectorAll(".upload")].map((element) => new Upload(element));

/** Those of a form that apply now. */
export function uploadsOf(form) {
  return uploads.filter(({ box }) => box.form === form && box.matches(":enabled"));
}
