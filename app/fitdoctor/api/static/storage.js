// What outlives a reload, or a visit to another page. The browser drops it when the tab closes.

// Also here, because a browser may refuse to store anything, or have no room left.
const held = new Map();

export function remember(name, value) {
  held.set(name, value);
  try {
    sessionStorage.removeItem(name);
    if (value !== undefined) sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    // The page works without it, until it is reloaded.
  }
}

export function recall(name) {
  try {
    return held.has(name) ? held.get(name) : (JSON.parse(sessionStorage.getItem(name)) ?? undefined);
  } catch {
    return undefined;
  }
}
