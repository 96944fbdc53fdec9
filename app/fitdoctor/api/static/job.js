// One decomposition at a time: start it, follow it, cancel it.

import { showProblem, showReport } from "./answer.js";
import { Problem, send, withQuery } from "./service.js";

const POLL_SECONDS = 0.5;
const RETRY_MILLISECONDS = 2000;
// The command waits for the result, as the page did.
const COMMAND_WAIT_SECONDS = 60;

const panel = document.getElementById("job");
const status = document.getElementById("job-status");
const progress = document.getElementById("job-progress");
const cancel = document.getElementById("cancel");
const start = document.querySelector("#decompose button");

export async function runJob(request) {
  start.disabled = true;
  try {
    const submitted = JSON.parse(await send(request));
    const reading = { path: `v1/decompose/jobs/${submitted.id}` };
    cancel.onclick = () => send({ ...reading, method: "DELETE" }).catch(showProblem);
    panel.hidden = progress.hidden = cancel.hidden = false;
    cancel.focus();
    const job = await follow(submitted, reading);
    if (job.status === "cancelled") return showCancelled();
    if (job.status !== "succeeded") throw new Problem(job.error);
    showReport(await send(withQuery(reading, { format: "html" })), withQuery(request, { wait: COMMAND_WAIT_SECONDS }));
    panel.hidden = true;
  } catch (error) {
    showProblem(error);
    panel.hidden = true;
  } finally {
    start.disabled = false;
  }
}

async function follow(job, reading) {
  while (job.status === "queued" || job.status === "running") {
    progress.value = job.progress;
    // In steps of ten, or a screen reader would never stop talking.
    say(job.status === "queued" ? "Waiting for a worker" : `Running: ${Math.floor(job.progress * 10) * 10}% done`);
    job = await readAgain(reading);
  }
  return job;
}

/** A job outlives a restart of the service or a break in the network, so the page waits those out. */
async function readAgain(reading) {
  for (;;) {
    try {
      return JSON.parse(await send(withQuery(reading, { wait: POLL_SECONDS })));
    } catch (error) {
      if (error.status >= 400 && error.status < 500) throw error;
      say(`${error.message} Trying again.`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

function showCancelled() {
  say("Cancelled.");
  progress.hidden = cancel.hidden = true;
  start.disabled = false;
  start.focus();
}

function say(text) {
  if (status.textContent !== text) status.textContent = text;
}
