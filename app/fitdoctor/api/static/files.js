// The files that a user chose or dropped, as entries: [{path, file}].

import { Problem } from "./problem.js";

const MAX_BYTES = Number(document.body.dataset.maxBytes);
// A run's folder also holds weights, vocabularies and pictures, which are large and never a log.
const NO_LOG =
  /^\.|^(tokenizer\.json|vocab\.|merges\.)|\.(pth?|ckpt|safetensors|bin|gguf|model|h5|keras|onnx|pkl|np[yz]|png|jpe?g|gif|mp4)$/i;
// Long enough to hold a few scores.
const SAMPLE_LENGTH = 400;

export function chosenEntries(files) {
  const entries = [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  const withinFolder = ({ path }) => path.split("/").slice(1);
  return entries.filter((entry) => !withinFolder(entry).some((name) => NO_LOG.test(name)));
}

/**
 * A function that lists what was dropped, as it is at the time of each call.
 * The browser gives that access only while the drop event lasts, so this must be called from the event.
 */
export function dropped({ items }) {
  const places = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  const list = (place) => (place instanceof File ? chosenEntries([place]) : walk(place));
  return async () => (await Promise.all(places.map(list))).flat();
}

async function walk(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const [reader, children] = [entry.createReader(), []];
  // A folder is listed a batch at a time.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) children.push(...batch);
  return (await Promise.all(children.filter(({ name }) => !NO_LOG.test(name)).map(walk))).flat();
}

/** Equal for as long as no file is added or written to. */
export function stampOf(entries) {
  return JSON.stringify(entries.map(({ path, file }) => [path, file.size, file.lastModified]).sort());
}

/** Copies in memory, since a browser refuses to send a file that has changed on disk, as a growing log does. */
export async function snapshot(entries) {
  if (!entries.length) throw new Problem("This folder holds no log. Drop another, or the log itself.");
  const size = entries.reduce((sum, { file }) => sum + file.size, 0);
  if (size > MAX_BYTES) {
    throw new Problem(
      `This is ${megabytes(size)}, and the service takes up to ${megabytes(MAX_BYTES)}. Send less at once.`,
    );
  }
  const copy = async (file) => new File([await file.arrayBuffer()], file.name, { lastModified: file.lastModified });
  return Promise.all(entries.map(async ({ path, file }) => ({ path, file: await copy(file) })));
}

function megabytes(bytes) {
  return `${Number((bytes / 1e6).toPrecision(3))} MB`;
}

/** What was dropped: the names of its files and folders, without what the folders hold. */
export function topNames(entries) {
  return [...new Set(entries.map(({ path }) => path.split("/")[0]))];
}

/**
 * Whether `later` is the log that `earlier` was, grown or not. A folder is known by its name. Many logs are called
 * trainer_state.json, which is rewritten at both ends as it grows, so a lone file must also still hold its middle.
 */
export async function continues(earlier = [], later) {
  if (String(topNames(earlier).sort()) !== String(topNames(later).sort())) return false;
  if (earlier.length > 1 || later.length > 1) return true;
  const [old, grown] = await Promise.all([earlier, later].map(([{ file }]) => file.text()));
  const middle = Math.floor(old.length / 2);
  return grown.includes(old.slice(middle, middle + Math.min(SAMPLE_LENGTH, old.length / 4)));
}
