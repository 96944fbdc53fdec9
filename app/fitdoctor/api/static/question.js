// A question that the service answers at once: a diagnosis or a comparison.

import { describe, goToAnswer, markIfOutdated, setAnswer, setBusy, stateOf } from "./answer.js";
import { clearProblems, showProblem } from "./messages.js";
import { noteSent } from "./options.js";
import { requestOf } from "./requests.js";
import { fetchJson, fetchReport } from "./service.js";
import { currentForm } from "./tabs.js";

// For each form, its latest question. An answer that a newer question has overtaken is dropped.
const awaited = new Map();

/**
 * `onJson` is for a form that needs the answer's own fields beside its report.
 * A question that `isQuiet` moves neither the focus nor the page, as the user is at work on something else.
 */
export async function ask(form, { onJson, isQuiet = false } = {}) {
  const [question, state] = [Symbol(), stateOf(form)];
  awaited.set(form, question);
  noteSent(form);
  setBusy(true);
  try {
    const request = await requestOf(form);
    const [html, about, json] = await Promise.all([fetchReport(request), describe(request), onJson && fetchJson(request)]);
    if (awaited.get(form) !== question) return;
    clearProblems(form);
    onJson?.(json);
    setAnswer(form, { ...about, html, state }, { isUpdate: isQuiet });
    if (form === currentForm() && !isQuiet) goToAnswer();
  } catch (problem) {
    if (awaited.get(form) !== question) return;
    showProblem(form, problem, { isQuiet });
    markIfOutdated();
  }
  awaited.delete(form);
  setBusy(awaited.size > 0);
}
