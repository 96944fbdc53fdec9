// A log that was dropped is looked at again every so often, and judged anew once it has grown.

import { hasUnsentOptions } from "./options.js";
import { uploadsOf } from "./uploads.js";

const PAUSE_MILLISECONDS = 2000;
// A large log is sent so seldom that the service spends a tenth of its time on it at most.
const PAUSES_PER_ANSWER = 10;

export async function follow(form, askQuietly) {
  const [upload] = uploadsOf(form);
  const choice = document.getElementById("follow");
  for (const type of ["input", "upload"]) form.addEventListener(type, () => (choice.hidden = !upload.canReread));
  for (let pause = PAUSE_MILLISECONDS; ; ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    // An option that has not been sent may be only half typed.
    if (document.hidden || !choice.control.checked || hasUnsentOptions(form)) continue;
    const start = performance.now();
    if (await upload.reread()) await askQuietly();
    pause = Math.max(PAUSE_MILLISECONDS, PAUSES_PER_ANSWER * (performance.now() - start));
  }
}
