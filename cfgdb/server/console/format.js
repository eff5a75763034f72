// Values as people read them.

const whole = new Intl.NumberFormat("en");
const share = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

export const number = whole.format;
export const percent = share.format;

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/**
 * Any value of an answer. Downloads keep the digits that this drops.
 * @param {unknown} value
 */
export function written(value) {
  if (value == null) return "–";
  if (typeof value === "object") return JSON.stringify(value);
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return String(isFraction ? Number(value.toPrecision(7)) : value);
}

/**
 * @param {string} text
 * @param {number} most
 */
export function clipped(text, most) {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}
