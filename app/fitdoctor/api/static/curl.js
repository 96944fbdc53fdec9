// A request, as a command for a POSIX shell.

import { address, keyField } from "./service.js";

function quote(text) {
  return /^[\w@:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function curl(request) {
  const lines = [`curl ${quote(address(request))}`];
  // The key stays out, so that the command can be pasted anywhere.
  if (keyField) lines.push('-H "Authorization: Bearer $FITDOCTOR_API_KEY"');
  if (request.file) {
    // To curl, a file named "-" is standard input.
    lines.push(`--data-binary ${quote(request.file.name === "-" ? "@./-" : `@${request.file.name}`)}`);
  } else {
    lines.push(`-d ${quote(JSON.stringify(request.json))}`);
  }
  return lines.join(" \\\n  ");
}
