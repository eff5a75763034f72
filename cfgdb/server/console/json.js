// JSON.parse rounds integers past 2⁵³, such as long registry numbers. These keep their digits.

const LONG_INTEGER = /(?<![.\d])\d{16,}(?![.\de])/;

/**
 * A long integer becomes an object that JSON.stringify writes as it was read.
 * @param {string} text
 */
export function parseJson(text) {
  return JSON.parse(text, LONG_INTEGER.test(text) ? keepDigits : undefined);
}

/**
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_name, value, { source = "" } = {}) {
  const isRounded = /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
  return isRounded ? /** @type {any} */ (JSON).rawJSON(source) : value;
}
