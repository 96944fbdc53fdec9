// Handing the estimate of a floor to a diagnosis, whole, so that its interval counts.

import { recall, remember } from "./storage.js";

/** What stands for the estimate in the field Best possible. The same text always finds the same estimate. */
export function handOver({ metric, best_possible, low, high, dummy, metrics }) {
  const text = `${metric.replaceAll("_", " ")} ≈ ${Number(best_possible.toPrecision(3))}`;
  remember(`estimate ${text}`, { metric, best_possible, low, high, dummy, metrics });
  return text;
}

export function estimateIn(control) {
  return control.name === "best_possible" ? recall(`estimate ${control.value.trim()}`) : undefined;
}
