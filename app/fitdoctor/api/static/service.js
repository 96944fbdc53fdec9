// Calls to the API. A request is {path, query?, method?, json?, parts?}, where parts are [{field, file}].

import { Problem } from "./problem.js";

export const keyField = document.getElementById("key");
export const UNAUTHORIZED = 401;

/** Relative to the page, which a proxy may have put under a prefix. */
export function address({ path, query = {} }) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) url.searchParams.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  // Those that opened the page must not reach a command that is meant to be shared.
  url.username = url.password = "";
  return url.href;
}

export function withQuery(request, query) {
  return { ...request, query: { ...request.query, ...query } };
}

export async function fetchJson(request) {
  return JSON.parse(await send(request));
}

export function fetchReport(request) {
  return send(withQuery(request, { format: "html" }));
}

async function send(request) {
  const body = request.parts ? multipart(request.parts) : JSON.stringify(request.json);
  const options = { method: request.method ?? (body ? "POST" : "GET"), headers: headers(), body };
  let response, text;
  try {
    response = await fetch(address(request), options);
    text = await response.text();
  } catch {
    throw new Problem("The service did not answer. Check that it is running.");
  }
  if (response.ok) return text;
  const { status } = response;
  if (status === UNAUTHORIZED && keyField) throw keyProblem("The service refused this key. Check it, and press Enter.");
  const ownWords = response.headers.get("content-type")?.startsWith("application/problem+json");
  throw new Problem(ownWords ? JSON.parse(text).detail : `The answer was HTTP ${status}.`, { status });
}

function multipart(parts) {
  const body = new FormData();
  for (const { field, file } of parts) body.append(field, file);
  return body;
}

function headers() {
  if (!keyField) return {};
  const key = keyField.value.trim();
  if (!key) throw keyProblem("This service needs its API key. Type it, and press Enter.");
  try {
    return new Headers({ authorization: `Bearer ${key}` });
  } catch {
    throw keyProblem("This has a character that no key can have. Paste the key again.");
  }
}

function keyProblem(message) {
  return new Problem(message, { status: UNAUTHORIZED });
}
