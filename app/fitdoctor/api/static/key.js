// The API key, which is checked as soon as it is entered.

import { clearProblems, showProblem } from "./messages.js";
import { fetchJson, keyField } from "./service.js";
import { recall, remember } from "./storage.js";

/** A question that was refused for want of the key is asked again. */
export function connectKey() {
  const status = document.getElementById("key-status");
  let refused;
  keyField.value = recall("key") ?? "";
  keyField.addEventListener("input", () => {
    remember("key", keyField.value);
    status.textContent = "";
  });
  document.addEventListener("unauthorized", ({ target }) => {
    if (target !== keyField.form) refused = target;
  });
  keyField.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await fetchJson({ path: "v1/catalog" });
    } catch (problem) {
      showProblem(keyField.form, problem);
      return;
    }
    clearProblems(keyField.form);
    status.textContent = "The service takes this key.";
    refused?.requestSubmit();
    refused = undefined;
  });
}
