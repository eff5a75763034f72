// Writes statements for clicks. A value goes in as a parameter, and a name in backticks.

import { COMPUTED_FIELDS, KEYWORDS, STORED_FIELDS } from "./words.js";

/**
 * A collection's or a property's name, quoted unless that is plainly needless.
 * @param {string} name
 */
export function quoted(name) {
  const isPlain = /^[A-Za-z_]\w*$/.test(name) && !KEYWORDS.has(name.toUpperCase());
  return isPlain ? name : `\`${name.replaceAll("`", "``")}\``;
}

/**
 * A stored property, even if a built-in field has its name.
 * @param {string} name
 */
export function property(name) {
  const isTaken = STORED_FIELDS.includes(name) || COMPUTED_FIELDS.includes(name);
  return `${isTaken ? "properties." : ""}${quoted(name)}`;
}

/**
 * The label, or else a property.
 * @param {string} name
 */
export function outcomeField(name) {
  return name === "label" ? name : property(name);
}

/**
 * A constant, for examples that the user will edit.
 * @param {Value} value
 */
export function literal(value) {
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : JSON.stringify(value);
}

/**
 * Each clause has a line, so that a comment in a typed condition cannot swallow the next.
 * @param {(string | false | undefined)[]} clauses Those that are missing are left out.
 * @param {Record<string, unknown>} params So are those that are undefined.
 * @returns {Statement}
 */
export function statement(clauses, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  return { query: clauses.filter(Boolean).join("\n"), params: Object.fromEntries(given) };
}

/**
 * @param {(string | false | undefined)[]} conditions
 * @param {string} [typed] A condition that the user wrote.
 */
export function where(conditions, typed) {
  const terms = [...conditions, typed?.trim() && `(${typed})`].filter(Boolean);
  return terms.length > 0 && `WHERE ${terms.join(" AND ")}`;
}

/**
 * The clause that names the outcome. A gap is the parameter `$gap`.
 * @param {string} name
 * @param {number | undefined} gap
 */
export function on(name, gap) {
  if (gap !== undefined) return `ON ${outcomeField(name)} BY $gap`;
  return name !== "label" && `ON ${outcomeField(name)}`;
}

/**
 * The stored graph or the pasted molecule that an address starts from.
 * @param {Address} address
 */
export function source({ id, smiles }) {
  if (id) return { graph: "GRAPH $id", params: { id } };
  return { graph: "SMILES $smiles", params: { smiles } };
}
