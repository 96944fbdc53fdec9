// A question that the service answers at once: a diagnosis or a comparison.

import { describe, goToAnswer, setAnswer, setBusy } from "./answer.js";
import { clearProblems, showProblem } from "./messages.js";
import { requestOf } from "./requests.js";
import { fetchJson, fetchReport } from "./service.js";
import { currentForm } from "./tabs.js";

// For each form, its latest question. An answer that a newer question has overtaken is dropped.
const awaited = new Map();

/** `onJson` is for a form that needs the answer's own fields beside its report. */
export async function ask(form, onJson) {
  const question = Symbol();
  awaited.set(form, question);
  setBusy(true);
  try {
    const request = await requestOf(form);
    const [html, json] = await Promise.all([fetchReport(request), onJson && fetchJson(request)]);
    if (awaited.get(form) !== question) return;
    clearProblems(form);
    onJson?.(json);
    setAnswer(form, { ...describe(request), html });
    if (form === currentForm()) goToAnswer();
  } catch (problem) {
    if (awaited.get(form) !== question) return;
    // The last verdict would pass for the answer to this question.
    setAnswer(form, undefined);
    showProblem(form, problem);
  }
  awaited.delete(form);
  setBusy(awaited.size > 0);
}
