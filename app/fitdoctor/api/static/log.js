// The form for a log. Its options belong to one log, and its lists come from what the service found in it.

import { clear, read } from "./fields.js";

const form = document.forms.log;

/** A choice has a list where the log offers several, and otherwise a field to type in. */
function offer(name, options, judged) {
  const [typed, list] = ["input", "select"].map((tag) => form.querySelector(`${tag}[name=${name}]`));
  const asked = read(form, name) ?? "";
  const isListed = options.length > 1 && options.some((option) => option.value === judged);
  list.replaceChildren(new Option(asked ? "automatic" : `automatic: ${judged}`, ""), ...options);
  list.value = asked && judged;
  typed.value = asked;
  typed.placeholder = judged || "from the log";
  list.parentElement.hidden = !isListed;
  typed.parentElement.hidden = isListed;
}

/** Takes the service's answer, or nothing where there is none yet. */
export function showChoices({ metric = "", source = {} } = {}) {
  const { metrics = [], runs = [] } = source;
  const judged = source.metric ?? metric;
  const runOption = ({ name, points }) => new Option(`${name} (${points} ${points === 1 ? "score" : "scores"})`, name);
  offer(
    "metric",
    metrics.map((name) => new Option(name)),
    judged,
  );
  offer("run", runs.map(runOption), source.run ?? "");
  form.dataset.metric = read(form, "metric") ? "" : judged;
  form.dispatchEvent(new Event("input"));
}

export function forgetOptions() {
  clear(form, "log");
  form.querySelector("details").open = false;
  showChoices();
}

form.addEventListener("replace", forgetOptions);
// The service lists runs only in an answer, and a folder of several logs gets none until one of them is named.
form.addEventListener("upload", ({ detail: upload }) => {
  document.getElementById("paths").replaceChildren(...(upload.entries ?? []).map(({ path }) => new Option(path)));
});
