// Calls to the API. A request is {path, query?, method?, json?, file?}.

export const keyField = document.getElementById("key");

/** A failure, in words for the user. Its status is 0 where no answer came. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Relative to the page, which a proxy may have put under a prefix. */
export function address({ path, query }) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(query);
  // Those that opened the page must not reach a command that is meant to be shared.
  url.username = url.password = "";
  return url.href;
}

export function withQuery(request, query) {
  return { ...request, query: { ...request.query, ...query } };
}

/** The body of the answer, as text. */
export async function send(request) {
  const body = request.file ?? JSON.stringify(request.json);
  const options = { method: request.method ?? (body ? "POST" : "GET"), headers: headers(), body };
  let response, text;
  try {
    response = await fetch(address(request), options);
    text = await response.text();
  } catch {
    const orFile = request.file ? ", and choose the file again: a folder, or a file that has changed, cannot be sent" : "";
    throw new Problem(`The service did not answer. Check that it is running${orFile}.`);
  }
  if (response.ok) return text;
  const ownWords = response.headers.get("content-type")?.startsWith("application/problem+json");
  throw new Problem(ownWords ? JSON.parse(text).detail : `The answer was HTTP ${response.status}.`, response.status);
}

function headers() {
  const key = keyField?.value.trim();
  try {
    return new Headers(key ? { authorization: `Bearer ${key}` } : {});
  } catch {
    throw new Problem("The API key has a character that no key can have. Paste it again.", 401);
  }
}
