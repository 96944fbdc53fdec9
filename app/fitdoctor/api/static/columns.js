// Columns as they are pasted: from a spreadsheet, from a CSV file, or as Python prints a list or an array.

import { count, folds, isNumeric, number, point, words } from "./numbers.js";
import { Problem } from "./problem.js";

const TRAINING = /train/i;
const HELD_OUT = /val|test|dev/i;

/** One text for each point: a line, an inner list, or an item of the only line. */
function entries(text) {
  const printed = text.trim().match(/^(?:\w+\()?\[(.*)\][^\]]*$/s)?.[1];
  if (printed !== undefined) return printed.match(/\[.*?\]/gs) ?? words(`[${printed}]`);
  const lines = linesOf(text).map((line) => line.trim());
  return lines.length === 1 ? words(lines[0]) : lines;
}

/** An empty line is a missing point, except at the end. */
function linesOf(text) {
  return text.replace(/[\r\n]+$/, "").split(/\r?\n/);
}

function withoutHeader(texts) {
  return /^\p{L}/u.test(texts[0]) && !isNumeric(texts[0]) ? texts.slice(1) : texts;
}

export function scoreColumn(text) {
  const points = withoutHeader(entries(text)).map((entry) => (entry ? folds(entry) : null));
  if (areNumbered(points))
    throw new Problem("Each line seems to begin with its step or index. Paste the scores alone.");
  return points;
}

/** As pandas prints a column. The index would otherwise be averaged in, as one more fold. */
function areNumbered(points) {
  if (points.length < 2 || !points.every(Array.isArray) || points.flat().every(Number.isInteger)) return false;
  return points.every(([first], index) => Number.isInteger(first) && (index === 0 || first > points[index - 1][0]));
}

export function countColumn(text) {
  return withoutHeader(entries(text)).map((entry) => point(entry, count));
}

/** A header looks like any other label, so only the number of scores tells that there is one. */
export function labelColumn(text, length) {
  const labels = entries(text).map((entry) => entry.replace(/^(['"])(.*)\1$/, "$2"));
  return labels.length === length + 1 && !isNumeric(labels[0]) ? labels.slice(1) : labels;
}

export function valueColumn(text, length) {
  return labelColumn(text, length).map((label) => (label === "None" ? null : number(label)));
}

/** A table of three columns as the texts of {x, train, validation}. Undefined for any other text. */
export function splitTable(text) {
  const lines = linesOf(text).filter((line) => line.trim());
  const rows = ["\t", ";", ",", /\s+/]
    .map((separator) => lines.map((line) => (separator === "\t" ? line : line.trim()).split(separator)))
    .find((cells) => cells.length > 1 && cells.every((row) => row.length === 3));
  if (!rows || text.includes("[")) return undefined;
  const [header] = rows;
  const [x, train, validation] = HELD_OUT.test(header[1]) || TRAINING.test(header[2]) ? [0, 2, 1] : [0, 1, 2];
  const column = (index) => rows.map((row) => row[index].trim() || "nan").join("\n");
  return { x: column(x), train: column(train), validation: column(validation) };
}
