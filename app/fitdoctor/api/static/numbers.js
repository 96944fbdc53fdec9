// Numbers as people type them. Text that can be read in two ways is refused, never guessed at.

import { Problem } from "./problem.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED = /^[1-9]\d{0,2}(,\d{3})+$/;
const DECIMAL_COMMA = /^[-+]?\d+,\d+$/;
// 0 .95, 0. 95, 0, 95 or 1 234: more likely one number with a stray space than two.
const BROKEN_BY_A_SPACE = /(^|\s)[-+]?(\d+\s+[.,]\d|\d+\.\s+\d+(\s|$))|^[-+]?(0,?\s+\d{2,}|\d\s\d{3})$/;
const MISSING = /^(nan|null|none|n\/?a|-)$/i;

/** The number that one word stands for, or else the word itself. */
export function number(word) {
  const plain = DECIMAL_COMMA.test(word) && !GROUPED.test(word) ? word.replace(",", ".") : word;
  return NUMBER.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : word;
}

/** The same for a number of rows or steps, in which a comma sets off thousands. */
export function count(word) {
  return number(GROUPED.test(word) ? word.replaceAll(",", "") : word);
}

/** The items of a list. In 1,3,9 the commas set them apart, and in 0,5 1,5 the spaces do. */
export function words(text) {
  if (text.startsWith("[")) return text.split(/[\s,[\]]+/).filter(Boolean);
  if (BROKEN_BY_A_SPACE.test(text)) {
    throw new Problem(`"${text}" could be one number or several. Remove the space, or put a list in brackets.`);
  }
  const spaced = text.split(/,?[\s;]+/).filter(Boolean);
  if ((spaced.length === 1 || /,\s/.test(text)) && spaced.some((word) => DECIMAL_COMMA.test(word))) {
    throw new Problem(`A comma in "${text}" could be a decimal point. Write 1.2 for one number, or 1 2 for two.`);
  }
  return spaced.flatMap((word) => (DECIMAL_COMMA.test(word) ? word : word.split(",").filter(Boolean)));
}

/** A number, or null where a point is missing. */
export function point(word, read = number) {
  const value = MISSING.test(word) ? null : read(word);
  if (typeof value === "string") throw new Problem(`"${word}" is not a number. Write each one out, as in 1 2.5 8.`);
  return value;
}

export function numbers(text) {
  return words(text).map((word) => point(word));
}

/** One number, or those of several folds. A lone 0,95 has a decimal comma. */
export function folds(text) {
  if (GROUPED.test(text)) {
    throw new Problem(
      `"${text}" could be ${text.replaceAll(",", "")} or ${text.replace(",", ".")}. Write one of them.`,
    );
  }
  const found = DECIMAL_COMMA.test(text) ? [number(text)] : numbers(text);
  return found.length === 1 ? found[0] : found;
}

/** Whether a text holds numbers alone, however they are set apart. */
export function isNumeric(text) {
  return text.split(/[\s,;[\]]+/).every((word) => !word || NUMBER.test(word) || MISSING.test(word));
}

/** A phrase such as 24% or 39/40 goes as typed, and the service reads or refuses it. */
export function score(text) {
  return isNumeric(text) ? folds(text) : text;
}
