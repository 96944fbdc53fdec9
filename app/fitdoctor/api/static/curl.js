// A request, as a command for a POSIX shell.

import { address, keyField } from "./service.js";

// A shell passes on an argument of twice this, and nobody reads a longer command.
const MOST_BYTES_WITHIN = 65_536;

function quote(text) {
  return /^[\w@:=/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** As curl wants a word of a form that may hold its own marks. */
function inQuotes(text) {
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/** To curl, a file named "-" is standard input, and a comma or a semicolon ends a name that is not in quotes. */
function path(name) {
  if (name === "-") return "./-";
  return /[,;"\\]/.test(name) ? inQuotes(name) : name;
}

/** A browser does not say where a file lies, so a name that two files share would make one of them stand for both. */
async function formField({ field, file, isPasted, packs }, parts) {
  const isShared = parts.some((other) => other.file !== file && other.file.name === file.name);
  const named = isShared ? `${field}/${file.name}` : file.name;
  const fromDisk = `${field}=@${path(named)}`;
  if (packs) return { argument: fromDisk, note: `First pack ${packs} as ${named}.` };
  if (!isPasted && !isShared) return { argument: fromDisk };
  const bytes = parts.reduce((sum, part) => sum + part.file.size, 0);
  const text = bytes <= MOST_BYTES_WITHIN ? await file.text() : "";
  if (text && !/[\0\ufffd]/.test(text)) return { argument: `${field}=${inQuotes(text)};filename=${path(file.name)}` };
  const note = isPasted ? `First save what you pasted as ${named}.` : `First copy the ${field} files into ${field}/.`;
  return { argument: fromDisk, note };
}

/** With a note on how to make the files that the command names, where they are not at hand. */
export async function curl(request) {
  const fields = await Promise.all((request.parts ?? []).map((part) => formField(part, request.parts)));
  const lines = [`curl ${quote(address(request))}`];
  // The key stays out, so that the command can be pasted anywhere.
  if (keyField) lines.push('-H "Authorization: Bearer $FITDOCTOR_API_KEY"');
  if (request.parts) lines.push(...fields.map(({ argument }) => `-F ${quote(argument)}`));
  else lines.push(`-d ${quote(JSON.stringify(request.json))}`);
  return { command: lines.join(" \\\n  "), note: [...new Set(fields.flatMap(({ note }) => note ?? []))].join(" ") };
}
