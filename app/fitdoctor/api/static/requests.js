// From each form to its request, with the `name` of the files that it is about.

import { countColumn, labelColumn, scoreColumn, valueColumn } from "./columns.js";
import { bestPossible } from "./estimate.js";
import { missingControl, read, readAll, textsOf } from "./fields.js";
import { count, folds, isNumeric, number, numbers, score } from "./numbers.js";
import { Problem } from "./problem.js";
import { uploadsOf } from "./uploads.js";

const flag = (text) => text === "true";

const SCALE = { metric: String, higher_is_better: flag, unit: String };
const OPTIONS = { ...SCALE, target: score, best_possible: bestPossible, dummy: score, n_validation: count };
const CONTEXT = { model_family: String, classes: count };
const RULES = { ...SCALE, max_drop: score, over: String, paired: flag, seed_spread: folds };

/** For a route that takes files: every field that is filled in, as typed unless it has a parser. */
function query(form, parsers) {
  const uploads = uploadsOf(form).map(({ box }) => box.name);
  const names = Object.keys(textsOf(form)).filter((name) => !uploads.includes(name));
  return readAll(form, Object.fromEntries(names.map((name) => [name, parsers[name]])));
}

async function upload(form, path, options) {
  const [given] = uploadsOf(form);
  return { path, name: given.name, query: options, parts: await given.parts("file") };
}

function diagnosis(form, kind, fields) {
  const context = readAll(form, CONTEXT);
  const json = { ...fields, ...readAll(form, OPTIONS), ...(Object.keys(context).length && { context }) };
  return { path: `v1/diagnose/${kind}`, json };
}

function log(form) {
  return upload(form, "v1/diagnose/file", query(form, OPTIONS));
}

function scores(form) {
  return diagnosis(form, "metrics", readAll(form, { train: score, validation: score }));
}

function curve(form) {
  const kind = read(form, "kind");
  const series = readAll(form, { train: scoreColumn, validation: scoreColumn });
  const { length } = series.validation;
  const x = (column) => read(form, "x", (text) => column(text, length));
  switch (kind) {
    case "learning-curve":
      return diagnosis(form, kind, { sizes: x(countColumn), ...series });
    case "history":
      return diagnosis(form, kind, { steps: x(countColumn), ...series });
    case "sweep":
      return diagnosis(form, kind, {
        ...readAll(form, { parameter: String, current: number }),
        values: x(valueColumn),
        ...series,
      });
    default:
      return diagnosis(form, kind, { runs: runs(x(labelColumn), series) });
  }
}

function runs(names, { train = [], validation }) {
  for (const [field, column] of Object.entries({ x: names, train })) {
    if (column && column.length !== validation.length) {
      throw new Problem(
        `This has ${column.length} lines, and “Validation” has ${validation.length}. Give one for each run.`,
        { field },
      );
    }
  }
  return validation.map((scored, index) => ({ name: names?.[index], train: train[index], validation: scored }));
}

async function compare(form) {
  const sides = uploadsOf(form);
  const scored = sides.filter(({ box }) => box.value.trim() && isNumeric(box.value));
  if (scored.length === 1 && !sides.some(({ isEmpty }) => isEmpty)) {
    throw new Problem("Give scores on both sides, or logs on both.", { field: scored[0].box.name });
  }
  if (scored.length === sides.length) {
    const seeds = (text) => scoreColumn(text).flat();
    return { path: "v1/compare", json: readAll(form, { before: seeds, after: seeds, ...RULES }) };
  }
  const parts = await Promise.all(sides.map((side) => side.parts(side.box.name, { apart: true })));
  const name = sides.every((side) => side.name) ? `${sides[1].name} against ${sides[0].name}` : "";
  return { path: "v1/compare/files", name, query: query(form, RULES), parts: parts.flat() };
}

function decompose(form) {
  const { data, ...options } = query(form, { values: numbers, trials: count, noise_sd: folds, n_train: count });
  if (data === "table") return upload(form, "v1/decompose/file", options);
  const { family, values, trials, ...source } = options;
  return { path: "v1/decompose/jobs", json: { source: { kind: data, ...source }, model: { family, values }, trials } };
}

function floor(form) {
  return upload(form, "v1/decompose/floor", query(form, {}));
}

const BUILDERS = { log, scores, curve, compare, decompose, floor };

export async function requestOf(form) {
  const missing = missingControl(form);
  if (missing) throw new Problem("Fill this in.", { field: missing.name });
  return BUILDERS[form.id](form);
}
