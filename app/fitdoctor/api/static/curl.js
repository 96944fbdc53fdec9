// A request, as a command for a POSIX shell.

import { address, keyField } from "./service.js";

function quote(text) {
  return /^[\w@:=/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** To curl, a file named "-" is standard input, and a comma or a semicolon ends a name that is not in quotes. */
function path({ name }) {
  if (name === "-") return "./-";
  return /[,;"\\]/.test(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : name;
}

export function curl(request) {
  const lines = [`curl ${quote(address(request))}`];
  // The key stays out, so that the command can be pasted anywhere.
  if (keyField) lines.push('-H "Authorization: Bearer $FITDOCTOR_API_KEY"');
  if (request.parts) lines.push(...request.parts.map(({ field, file }) => `-F ${quote(`${field}=@${path(file)}`)}`));
  else lines.push(`-d ${quote(JSON.stringify(request.json))}`);
  return lines.join(" \\\n  ");
}

/** How to make the files that the command names, where the page made them itself. */
export function preparation(request) {
  return (request.parts ?? []).flatMap((part) => part.preparation ?? []).join(" ");
}
