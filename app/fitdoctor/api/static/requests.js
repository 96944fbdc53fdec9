// From each form to its request, with the `name` of the files that it is about. The service reads all that was typed.

import { estimateIn } from "./estimate.js";
import { missingControl, optionsOf } from "./fields.js";
import { Problem } from "./problem.js";
import { fetchJson } from "./service.js";
import { uploadsOf } from "./uploads.js";

const FLAGS = new Map([
  ["true", true],
  ["false", false],
]);

/** Every option that is filled in. */
async function valuesOf(form) {
  const [values, typed] = [{}, {}];
  for (const control of optionsOf(form)) {
    const [text, { reads }] = [control.value.trim(), control.dataset];
    if (!text) continue;
    values[control.name] = estimateIn(control) ?? (control.options && FLAGS.has(text) ? FLAGS.get(text) : text);
    if (reads && !estimateIn(control)) typed[`${reads}.${control.name}`] = text;
  }
  return { ...values, ...(Object.keys(typed).length && (await fetchJson({ path: "page/numbers", query: typed }))) };
}

async function upload(form, path, query) {
  const [given] = uploadsOf(form);
  return { path, name: given.name, query, parts: await given.parts("file") };
}

function log(form, values) {
  return upload(form, "v1/diagnose/file", values);
}

function scores(_, { model_family, classes, ...values }) {
  const context = (model_family ?? classes) && { model_family, classes };
  return { path: "v1/diagnose/metrics", json: { ...values, context } };
}

async function compare(form, query) {
  const sides = uploadsOf(form).filter((side) => !side.isOptional || !side.isEmpty);
  const parts = await Promise.all(sides.map((side) => side.parts(side.box.name, { apart: true })));
  const names = [...new Set(sides.map((side) => side.name))].reverse();
  return { path: "v1/compare/files", name: names.every(Boolean) ? names.join(" against ") : "", query, parts: parts.flat() };
}

function decompose(form, { data, ...options }) {
  if (data === "table") return upload(form, "v1/decompose/file", options);
  const { family, values, trials, ...source } = options;
  return { path: "v1/decompose/jobs", json: { source: { kind: data, ...source }, model: { family, values }, trials } };
}

function floor(form, values) {
  return upload(form, "v1/decompose/floor", values);
}

const BUILDERS = { log, scores, curve: log, compare, decompose, floor };

export async function requestOf(form) {
  const missing = missingControl(form);
  if (missing) throw new Problem("Fill this in.", { field: missing.name });
  return BUILDERS[form.id](form, await valuesOf(form));
}
