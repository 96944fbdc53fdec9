// From a form to a request. What is not plainly a number goes as typed, and the service reads or refuses it.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// Not 1,234, whose comma may as well set off thousands.
const DECIMAL_COMMA = /^-?(0,\d+|\d+,(\d{1,2}|\d{4,}))$/;
const BETWEEN_NUMBERS = /,?[\s;]+/;

function number(text) {
  const plain = DECIMAL_COMMA.test(text) ? text.replace(",", ".") : text;
  return NUMBER.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : text;
}

function list(text, separator) {
  return text?.replace(/^\[|\]$/g, "").split(separator).filter(Boolean).map(number);
}

/** One number, the numbers of several folds, or a phrase such as "24%". */
function score(text) {
  const folds = list(text, text?.startsWith("[") ? /[\s,]+/ : BETWEEN_NUMBERS);
  if (!folds?.every(Number.isFinite)) return text;
  return folds.length === 1 ? folds[0] : folds;
}

/** In 1,3,9 the commas set values apart. In 0,5 1,5 the spaces do. */
function sweepValues(text) {
  return list(text, /[\s;]/.test(text) ? BETWEEN_NUMBERS : ",");
}

function filledIn(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, value instanceof File ? value : value.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

function asScores(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([, text]) => text).map(([name, text]) => [name, score(text)]));
}

export function scoresRequest(form) {
  const { metric, model_family, ...scores } = filledIn(form);
  return { path: "v1/diagnose/metrics", json: { metric, ...asScores(scores), context: model_family && { model_family } } };
}

export function logRequest(form) {
  const { file, best_possible, target, ...query } = filledIn(form);
  for (const [name, value] of Object.entries(asScores({ best_possible, target }))) {
    query[name] = typeof value === "string" ? value : JSON.stringify(value);
  }
  return { path: "v1/diagnose/file", query, file };
}

export function decompositionRequest(form) {
  const { file, target = "", expression, noise_sd, n_train, family, values = "", trials = "" } = filledIn(form);
  if (file) return { path: "v1/decompose/file", query: { target, family, values: sweepValues(values), trials }, file };
  const source = { kind: "function", expression, noise_sd: number(noise_sd), n_train: number(n_train) };
  return {
    path: "v1/decompose/jobs",
    json: { source, model: { family, values: sweepValues(values) }, trials: number(trials) },
  };
}
