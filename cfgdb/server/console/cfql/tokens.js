// Cuts CFQL into tokens, for colouring and completing. Only the server judges what is valid.

import { COMPUTED_FIELDS, KEYWORDS, STORED_FIELDS } from "./words.js";

/** @typedef {{kind: string, text: string, from: number, to: number}} Token */

const TOKEN = new RegExp(
  Object.entries({
    comment: /--.*/,
    text: /(?:'[^']*'?)+/,
    quoted: /(?:`[^`]*`?)+/,
    parameter: /\$[\p{L}\p{M}\p{N}_]*/u,
    number: /(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/,
    name: /[\p{L}_][\p{L}\p{M}\p{N}_]*/u,
    blank: /\s+/,
    symbol: /[^]/,
  })
    .map(([kind, pattern]) => `(?<${kind}>${pattern.source})`)
    .join("|"),
  "gu",
);

/**
 * Every character is in exactly one token.
 * @param {string} source
 * @returns {Token[]}
 */
export function tokens(source) {
  return Array.from(source.matchAll(TOKEN), ({ 0: text, index, groups = {} }) => {
    const kind = Object.keys(groups).find((name) => groups[name]) ?? "symbol";
    return { kind: isKeyword(text) ? "keyword" : kind, text, from: index, to: index + text.length };
  });
}

/**
 * `smiles`, `graph` and `concepts` are keywords too, but in lower case they mostly mean the fields.
 * @param {string} word
 */
function isKeyword(word) {
  const isField = STORED_FIELDS.includes(word) || COMPUTED_FIELDS.includes(word);
  return KEYWORDS.has(word.toUpperCase()) && !isField;
}

/**
 * The token that an error points at, or the last one if the statement ended too soon.
 * @param {string} source
 * @param {Problem} problem Its column counts code points, where JavaScript counts UTF-16 units.
 */
export function tokenAt(source, { line, column }) {
  if (!line || !column) return undefined;
  const lines = source.split("\n");
  const before = [...(lines[line - 1] ?? "")].slice(0, column - 1).join("");
  const offset = [...lines.slice(0, line - 1), before].join("\n").length;
  const solid = tokens(source).filter(({ kind }) => kind !== "blank" && kind !== "comment");
  return solid.findLast(({ from }) => from <= offset);
}
