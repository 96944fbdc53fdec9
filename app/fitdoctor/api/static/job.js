// A form whose answer takes a while: one job at a time, followed in its own card, which shows on every tab.

import { describe, goToAnswer, setAnswer, stateOf } from "./answer.js";
import { clearProblems, showProblem } from "./messages.js";
import { noteSent } from "./options.js";
import { requestOf } from "./requests.js";
import { fetchJson, fetchReport, UNAUTHORIZED, withQuery } from "./service.js";
import { recall, remember } from "./storage.js";
import { currentForm, openTab } from "./tabs.js";

const POLL_SECONDS = 0.5;
const RETRY_MILLISECONDS = 2000;
// The command waits for the result, as the page did.
const COMMAND_WAIT_SECONDS = 60;

export class Job {
  #isBusy = false;

  constructor(form) {
    this.form = form;
    this.card = document.getElementById(`${form.id}-job`);
    this.card.querySelector(".cancel").addEventListener("click", () => this.#cancel());
    this.card.querySelector(".show").addEventListener("click", () => {
      openTab(form);
      goToAnswer();
    });
    document.addEventListener("tab", () => {
      const { state } = this.card.dataset;
      if (state === "seen" || (state === "done" && form === currentForm())) this.card.hidden = true;
    });
    if (this.#started) this.#busyWith(() => this.#follow());
  }

  /** A second press does nothing, and the focus stays where it is, so that Enter twice is harmless. */
  start() {
    if (this.#isBusy) return;
    this.#busyWith(async () => {
      const [state, request] = [stateOf(this.form), await requestOf(this.form)];
      noteSent(this.form);
      const { id } = await fetchJson(request);
      const about = { state, ...(await describe(withQuery(request, { wait: COMMAND_WAIT_SECONDS }))) };
      remember(`job ${this.form.id}`, { path: `v1/decompose/jobs/${id}`, about });
      clearProblems(this.form);
      this.card.querySelector("progress").value = 0;
      this.#say("running", "starting");
      this.card.scrollIntoView({ block: "nearest" });
      await this.#follow();
    });
  }

  get #started() {
    return recall(`job ${this.form.id}`);
  }

  async #busyWith(work) {
    const button = this.form.querySelector(".primary");
    button.ariaDisabled = this.#isBusy = true;
    await work().catch((problem) => showProblem(this.form, problem));
    button.ariaDisabled = this.#isBusy = false;
  }

  /** However it ends, that is said in the card alone: by then the user may be at work on something else. */
  async #follow() {
    const { path, about } = this.#started;
    try {
      const job = await this.#waitForEnd(path);
      if (job.result) {
        const html = await this.#patiently(() => fetchReport({ path }));
        setAnswer(this.form, { ...about, html, estimate: job.kind === "floor" ? job.result : undefined });
        this.#say(this.form === currentForm() ? "seen" : "done", "done.");
      } else {
        this.#say(job.error ? "failed" : "seen", job.error ?? "cancelled.");
      }
    } catch (problem) {
      this.#say("failed", problem.message);
    }
    remember(`job ${this.form.id}`, undefined);
  }

  async #waitForEnd(path) {
    for (let wait = 0; ; wait = POLL_SECONDS) {
      const job = await this.#patiently(() => fetchJson({ path, query: { wait } }));
      if (job.status !== "queued" && job.status !== "running") return job;
      this.card.querySelector("progress").value = job.progress;
      // In steps of ten, or a screen reader would never stop talking.
      const percent = Math.floor(job.progress * 10) * 10;
      this.#say("running", job.status === "queued" ? "waiting for a worker" : `${percent}% done`);
    }
  }

  /** A job outlives a restart of the service, a break in the network and a wrong key, so the page waits those out. */
  async #patiently(call) {
    for (;;) {
      try {
        return await call();
      } catch (problem) {
        if (problem.status < 500 && problem.status !== UNAUTHORIZED) throw problem;
        this.#say("running", `${problem.message} Trying again.`);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  }

  async #cancel() {
    try {
      await fetchJson({ path: this.#started.path, method: "DELETE" });
      // The button that has the focus is about to go.
      currentForm().querySelector(".primary").focus({ preventScroll: true });
    } catch (problem) {
      showProblem(currentForm(), problem);
    }
  }

  #say(state, text) {
    const status = this.card.querySelector(".status");
    this.card.hidden = false;
    this.card.dataset.state = state;
    if (status.textContent !== text) status.textContent = text;
  }
}
