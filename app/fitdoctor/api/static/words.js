// The service speaks of its fields and its commands. The page says the same of its own controls.

import { findControl, labelOf } from "./fields.js";

// What is in quotes is the user's own text, even where it is spelled like a field.
const QUOTE_OR_NAME = /"[^"]*"|(?<![\w=./-])[a-z_]+\b(?![=/]|\.\w)/g;
// A name without an underscore is an everyday word too. It counts only as in "set unit" or "train (95)".
const ASKED_FOR = /\b((?<!(training|validation|test|a|the|this) )set|add|send|name|remove|give|(it|one|not|,) in|out with) $/i;
const ITS_VALUE = /^ (\(\d|has \d)/;
const OF_THE_TERMINAL = [
  [/, but see [a-z_ ]+/, ", but see the warnings"],
  [/Give its path to the command line.*/, "Export the run's scores as CSV, and drop that file."],
  [/`fitdoctor floor [^`]*`/, "the tab “Best possible”"],
  [/^To judge a model against it, save .*/, "To judge a model against it, press one of the buttons above."],
];

const OF_CONTROLS = [
  [/Add (“[^”]+”) \(true or false\)/, "Set $1"],
  ["Send “", "Fill in “"],
  [/” to true\b/, "” to yes"],
  [/” to false\b/, "” to no"],
  ["the “Model”", "the model"],
];

function replaced(text, pairs) {
  return pairs.reduce((result, [words, own]) => result.replace(words, own), text);
}

/** With the controls that the text names. */
export function reword(form, said, { isRefusal = false } = {}) {
  const named = [];
  const spoken = replaced(said, OF_THE_TERMINAL);
  const text = spoken.replace(QUOTE_OR_NAME, (word, start) => {
    const control = findControl(form, word);
    const [before, after] = [spoken.slice(0, start), spoken.slice(start + word.length)];
    const isField = word.includes("_") || ASKED_FOR.test(before) || (isRefusal && ITS_VALUE.test(after));
    if (!isField) return word;
    if (!control || !labelOf(control)) return choiceNamed(form, word) ?? word;
    named.push(control);
    return `“${labelOf(control)}”`;
  });
  return { named, text: replaced(text, OF_CONTROLS) };
}

function choiceNamed(form, word) {
  const options = word.includes("_") ? [...form.querySelectorAll("select:not([name=run]) option")] : [];
  return options.find(({ value }) => value === word)?.text;
}

/** Codes are for programs, and the sentence beside each says the same. Tables and charts hold the user's own names. */
export function rewordReport(form, report) {
  for (const code of report.querySelectorAll("li > code")) code.remove();
  for (const gate of report.querySelectorAll(".gate, .checked")) {
    gate.textContent = reword(form, gate.textContent).text.replaceAll("_", " ");
  }
  const sentences = report.querySelectorAll("p:not(.subject), li, li > strong");
  for (const node of [...sentences].flatMap((element) => [...element.childNodes])) {
    if (node.nodeType === Node.TEXT_NODE) node.data = reword(form, node.data).text;
  }
}
