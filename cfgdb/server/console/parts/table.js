// Any answer as a table, a page at a time, so that a long one costs no more than a short one.

import { button, fill, h } from "../dom.js";
import { clipped, number, written } from "../format.js";
import { picture } from "./pictures.js";

const PAGE_ROWS = 50;
const CELL_CHARACTERS = 400;
const UNBROKEN_CHARACTERS = 30;

/** @param {{columns: string[], rows: Row[], stats?: Answer["stats"]}} answer */
export function table(answer) {
  const { columns, rows, stats } = answer;
  const numeric = new Set(columns.filter((column) => typeof rows[0]?.[column] === "number"));
  const body = h("tbody");
  const place = h("span", { class: "muted" });
  const back = button("Previous", () => turn(-PAGE_ROWS));
  const next = button("Next", () => turn(PAGE_ROWS));
  let first = 0;

  /** @type {(row: Row, column: string) => Child} */
  const content = (row, column) =>
    stats?.pictures?.includes(column)
      ? picture({ ...answer, stats }, row, `Picture of ${written(row.id)}`, column)
      : cellText(written(row[column]));

  /** @type {(tag: "th" | "td", column: string, child: Child) => Child} */
  const cell = (tag, column, child) => h(tag, { class: numeric.has(column) && "numeric" }, child);

  /** @param {number} step */
  function turn(step) {
    first += step;
    const page = rows.slice(first, first + PAGE_ROWS);
    fill(
      body,
      page.map((row) =>
        h(
          "tr",
          {},
          columns.map((c) => cell("td", c, content(row, c))),
        ),
      ),
    );
    fill(place, `${number(first + 1)}–${number(first + page.length)} of ${number(rows.length)}`);
    back.disabled = first === 0;
    next.disabled = first + PAGE_ROWS >= rows.length;
  }

  turn(0);
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      columns.map((column) => cell("th", column, column)),
    ),
  );
  return [
    h("div", { class: "card scrolls", tabindex: 0 }, h("table", {}, head, body)),
    rows.length > PAGE_ROWS && h("p", { class: "pager" }, back, place, next),
  ];
}

/**
 * A long text, such as a SMILES, may break anywhere. An id may not.
 * @param {string} text
 */
function cellText(text) {
  if (text.length <= UNBROKEN_CHARACTERS) return text;
  return h("span", { class: "long" }, clipped(text, CELL_CHARACTERS));
}
