// Handing the estimate of a floor to a diagnosis, whole, so that its interval counts.

import { score } from "./numbers.js";
import { recall, remember } from "./storage.js";

/** What stands for the estimate in the field Best possible. The same text always finds the same estimate. */
export function handOver({ metric, best_possible, low, high, dummy, metrics }) {
  const text = `${metric === "mse" ? "mse" : "error"} ≈ ${Number(best_possible.toPrecision(3))}`;
  remember(`estimate ${text}`, { metric, best_possible, low, high, dummy, metrics });
  return text;
}

export function bestPossible(text) {
  return recall(`estimate ${text}`) ?? score(text);
}
