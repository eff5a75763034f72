// A view's whole state is in the address's fragment, which browsers never send to a server.

/** @returns {Address} */
export function currentAddress() {
  const [, view = "", settings] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { ...Object.fromEntries(new URLSearchParams(settings)), view };
}

/** @param {Address} address */
export function href({ view, ...settings }) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(settings)) if (value) query.set(name, value);
  return `#/${view}${query.size ? "?" : ""}${query}`;
}

/**
 * Shows a view, afresh if it is the current one.
 * @param {Address} address
 * @param {number} top How far down to show it.
 */
export function go(address, top = 0) {
  record(address);
  history.replaceState({ top }, "");
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * Changes the address to match what is already shown.
 * @param {Address} address
 */
export function record(address) {
  if (href(address) !== location.hash) history.pushState(null, "", href(address));
}

/**
 * A setting that is written as JSON, so that the label 1 differs from the label "1".
 * @param {string | undefined} setting
 * @returns {any} Undefined if the setting is missing or damaged.
 */
export function decoded(setting) {
  try {
    return JSON.parse(setting ?? "");
  } catch {
    return undefined;
  }
}

/**
 * @param {string | undefined} setting
 * @param {number} usual
 */
export function positiveInteger(setting, usual) {
  return /^[1-9]\d{0,8}$/.test(setting ?? "") ? Number(setting) : usual;
}
