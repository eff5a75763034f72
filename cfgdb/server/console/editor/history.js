// The statements that were run from the editor, kept in this browser.

const STORED = "cfgdb.history";
const MOST_ENTRIES = 30;
/** A batch of graphs as a parameter would soon fill the browser's storage. */
const MOST_CHARACTERS = 20_000;

/** @typedef {{query: string, params: string}} Entry The parameters are JSON, as typed. */

/** @returns {Entry[]} The newest first. */
export function recalled() {
  return JSON.parse(localStorage.getItem(STORED) ?? "[]");
}

/** @param {Entry} entry */
export function remember(entry) {
  if (entry.query.length + entry.params.length > MOST_CHARACTERS) return;
  const others = recalled().filter(
    (old) => old.query !== entry.query || old.params !== entry.params,
  );
  localStorage.setItem(STORED, JSON.stringify([entry, ...others].slice(0, MOST_ENTRIES)));
}

export function forgetHistory() {
  localStorage.removeItem(STORED);
}
