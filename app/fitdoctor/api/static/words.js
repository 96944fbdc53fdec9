// The service speaks of its fields and its commands. The page says the same of its own controls.

import { findControl, labelOf } from "./fields.js";

// What is in quotes is the user's own text, even where it is spelled like a field.
const QUOTE_OR_NAME = /"[^"]*"|(?<![\w=./-])[a-z_]+\b(?![=/]|\.\w)/g;
// A name without an underscore is an everyday word too. It counts only as in "set unit" or "train (95)".
const ASKED_FOR = /\b((?<!(training|validation|test|a|the|this) )set|add|send|name|remove|give|(it|one|not|,) in|out with) $/i;
const ITS_VALUE = /^ (\(\d|has \d)/;
const OF_THE_TERMINAL = [
  [/, but see [a-z_ ]+/, ", but see the warnings"],
  [/`fitdoctor floor [^`]*`/, "the tab “Best possible”"],
  [/^To judge a model against it, save .*/, "To judge a model against it, press one of the buttons above."],
];

/** With the controls that the text names. */
export function reword(form, said) {
  const named = [];
  const spoken = OF_THE_TERMINAL.reduce((text, [words, own]) => text.replace(words, own), said);
  const text = spoken.replace(QUOTE_OR_NAME, (word, start) => {
    const control = findControl(form, word);
    const [before, after] = [spoken.slice(0, start), spoken.slice(start + word.length)];
    const isField = word.includes("_") || ASKED_FOR.test(before) || ITS_VALUE.test(after);
    if (!isField) return word;
    if (!control || !labelOf(control)) return choiceNamed(form, word) ?? word;
    named.push(control);
    return `“${labelOf(control)}”`;
  });
  return { named, text: text.replace(/Add (“[^”]+”) \(true or false\)/, "Set $1").replace("Send “", "Fill in “") };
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
