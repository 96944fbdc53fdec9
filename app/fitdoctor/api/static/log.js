// The form for a log. Its lists of metrics and runs come from what the service found in it.

import { estimateIn } from "./estimate.js";
import { fill, read } from "./fields.js";
import { uploadsOf } from "./uploads.js";

const form = document.forms.log;
const [metricList, runList] = ["metric", "run"].map((name) => form.querySelector(`[name=${name}]`));
const KNOWN_METRICS = [...document.getElementById("metrics").options].map(({ value }) => value);

function group(label, names) {
  const element = Object.assign(document.createElement("optgroup"), { label });
  element.append(...names.map((name) => new Option(name, name)));
  return names.length ? [element] : [];
}

/** Any known metric may be picked, since a column called loss may hold any of them. */
function offerMetrics(logged, judged) {
  const asked = metricList.value;
  const own = [...new Set([...logged, ...(asked && !KNOWN_METRICS.includes(asked) ? [asked] : [])])];
  const others = KNOWN_METRICS.filter((name) => !own.includes(name));
  const automatic = new Option(judged && !asked ? `automatic: ${judged}` : "automatic", "");
  metricList.replaceChildren(automatic, ...group("In this log", own), ...group("Say what it measures", others));
  metricList.value = asked;
  form.dataset.metric = asked ? "" : judged;
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

/** The runs of several files have no order, so they are judged together. Those of one file end with the latest. */
function offerRuns(names, asked) {
  const isFolder = uploadsOf(form)[0].entries?.length > 1;
  const best = new Option("all together, starting from the best", form.dataset.bestRun);
  const usual = isFolder ? [best] : [new Option("the last", ""), best];
  const kept = new Set([...names, ...(usual.some(({ value }) => value === asked) || !asked ? [] : [asked])]);
  runList.replaceChildren(...usual, ...[...kept].map((name) => new Option(name, name)));
  runList.value = asked || usual[0].value;
  runList.parentElement.hidden = !isFolder && !kept.size;
}

/** Takes the service's answer. */
export function showChoices({ metric, source, experiment }) {
  const runs = source.runs.length ? source.runs : (experiment?.runs ?? []);
  offerRuns(runs.length > 1 ? runs.map(({ name }) => name) : [], runList.value);
  offerMetrics(source.metrics, source.metric ?? metric);
}

export function forgetChoices() {
  offerRuns([], "");
  offerMetrics([], "");
}

form.addEventListener("upload", ({ detail }) => detail.isNew && forgetChoices());

// A goal is labelled with the metric that was judged, so it must be sent as a value of that one.
form.addEventListener("input", ({ target }) => {
  const isGoal = target.dataset.reads === "score" && target.value.trim() && !estimateIn(target);
  if (isGoal && !read(form, "metric") && form.dataset.metric) fill(form, { metric: form.dataset.metric });
});

forgetChoices();
