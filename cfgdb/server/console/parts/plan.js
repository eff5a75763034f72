// The answer of PLAN or PROFILE as a tree, with each operator's share of the time.

import { h } from "../dom.js";
import { counted, duration } from "../format.js";
import { bar } from "./outcomes.js";

/** The server indents an operator's name by two of these for each level. */
const BRANCHES = /^[│├└ ]*/;

/** @param {Answer} answer */
export function plan({ rows }) {
  const total = rows.reduce((sum, row) => sum + (row.time_ms ?? 0), 0);
  const lists = [h("ul", { "aria-label": "Operators" })];
  for (const row of rows) {
    const name = row.operator.replace(BRANCHES, "");
    const depth = (row.operator.length - name.length) / 2;
    const cost = "time_ms" in row && [
      h("span", { class: "numeric muted" }, counted(row.rows, "row")),
      bar(total && row.time_ms / total),
      h("span", { class: "numeric" }, duration(row.time_ms)),
    ];
    const words = h("span", {}, h("b", {}, name), " ", h("span", { class: "muted" }, row.detail));
    const inputs = (lists[depth + 1] = h("ul"));
    lists[depth].append(h("li", {}, h("div", { class: "operator" }, words, cost), inputs));
  }
  return h("div", { class: "card plan" }, lists[0]);
}
