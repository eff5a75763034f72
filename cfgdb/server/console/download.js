// Answers and pictures as files.

import { h } from "./dom.js";

/** What a spreadsheet would run. It also skips blanks, and knows the full-width signs. */
const FORMULA = /^(\s*[-=+@－＝＋＠]|[\t\r\n])/;

/**
 * Pictures are left out, since no spreadsheet can show them.
 * @param {{columns: string[], rows: Row[], stats?: Answer["stats"]}} answer
 * @param {string} name
 */
export function saveCsv({ columns, rows, stats }, name) {
  const kept = columns.filter((column) => !stats?.pictures?.includes(column));
  const records = [kept, ...rows.map((row) => kept.map((column) => row[column]))];
  const lines = records.map((record) => `${record.map(cell).join(",")}\r\n`);
  // Without the byte-order mark, Excel misreads UTF-8.
  save(`\ufeff${lines.join("")}`, name, "csv");
}

/**
 * @param {Answer} answer
 * @param {string} name
 */
export function saveJson(answer, name) {
  save(JSON.stringify(answer), name, "json");
}

/**
 * @param {string} content
 * @param {string} name Any text. Only its letters and digits reach the file's name.
 * @param {string} suffix
 */
export function save(content, name, suffix) {
  const words = name.slice(0, 80).match(/[\p{L}\p{N}_]+/gu) ?? ["cfgdb"];
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: url, download: `${words.join("-")}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** @param {unknown} value */
function cell(value) {
  if (value == null) return "";
  if (typeof value !== "object" && typeof value !== "string") return String(value);
  const isFormula = typeof value === "string" && FORMULA.test(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
