// The API key. It is kept for the life of this tab, and sent only in a header.

import { h } from "./dom.js";

const STORED = "cfgdb.key";

/** @type {Promise<void> | undefined} */
let asking;

export function hasKey() {
  return STORED in sessionStorage;
}

export function forgetKey() {
  sessionStorage.removeItem(STORED);
}

/** @returns {Record<string, string>} */
export function authorization() {
  const key = sessionStorage.getItem(STORED);
  if (!key) return {};
  // A header holds bytes, and the server compares those of UTF-8.
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` };
}

/** Resolves when the user has given a key. Requests that were refused together ask once. */
export function askForKey() {
  return (asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, autocomplete: "off" });
    const form = h(
      "form",
      { method: "dialog", class: "stack" },
      h("h2", { id: "key-title" }, "This server needs an API key"),
      h(
        "p",
        { class: "muted" },
        "Either the admin key or the read-only key. Only this tab keeps it.",
      ),
      h("label", {}, "API key", input),
      hasKey() && h("p", { class: "wrong", role: "alert" }, "The server refused that key."),
      h("button", { class: "primary" }, "Unlock"),
    );
    const dialog = h("dialog", { "aria-labelledby": "key-title", closedby: "none" }, form);
    dialog.addEventListener("close", () => {
      if (input.value) sessionStorage.setItem(STORED, input.value.trim());
      dialog.remove();
      asking = undefined;
      resolve();
    });
    document.body.append(dialog);
    dialog.showModal();
  }));
}
