// The files that a user chose or dropped, as entries: [{path, file}].

import { Problem } from "./problem.js";

const MAX_BYTES = Number(document.body.dataset.maxBytes);
// A run's folder also holds weights and pictures, which are large and never a log.
const NO_LOG = /^\.|\.(pth?|ckpt|safetensors|bin|h5|keras|onnx|pkl|np[yz]|png|jpe?g|gif|mp4)$/i;

export function chosenEntries(files) {
  return [...files].map((file) => ({ path: file.name, file }));
}

/** The browser gives access to a folder only while its drop event lasts, so this must be called from the event. */
export async function droppedEntries({ items }) {
  const found = [...items]
    .filter((item) => item.kind === "file")
    .map((item) =>
      item.webkitGetAsEntry()?.isDirectory ? walk(item.webkitGetAsEntry()) : chosenEntries([item.getAsFile()]),
    );
  return (await Promise.all(found)).flat();
}

async function walk(entry) {
  if (NO_LOG.test(entry.name)) return [];
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const [reader, children] = [entry.createReader(), []];
  // A folder is listed a batch at a time.
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) children.push(...batch);
  return (await Promise.all(children.map(walk))).flat();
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
  const copy = async ({ path, file }) => ({ path, file: new File([await file.arrayBuffer()], file.name) });
  return Promise.all(entries.map(copy));
}

function megabytes(bytes) {
  return `${Number((bytes / 1e6).toPrecision(3))} MB`;
}

/** What was dropped: the names of its files and folders, without what the folders hold. */
export function topNames(entries) {
  return [...new Set(entries.map(({ path }) => path.split("/")[0]))];
}

/** Whether `later` is the same log as `earlier`, with or without more lines at its end. */
export async function continues(earlier, later) {
  if (earlier?.length !== later.length) return false;
  for (const [index, { path, file }] of earlier.entries()) {
    const start = later[index].file.slice(0, file.size);
    if (later[index].path !== path || (await start.text()) !== (await file.text())) return false;
  }
  return true;
}
