// The changes that recur among the closest pairs, each with examples.

import { positiveInteger } from "../address.js";
import { on, outcomeField, quoted, statement, where } from "../cfql/writing.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { change, pairCard, pairOutputs } from "../parts/cards.js";
import { conditionEntry, controls, heading, more, outcomeChoice } from "../parts/controls.js";
import { bar } from "../parts/outcomes.js";
import { panel } from "../parts/panel.js";

const USUAL_RULES = 20;

/** @param {Visit} visit */
export function rules(visit) {
  const { address, collection } = visit;
  const { field, gap, fieldControl, gapControl } = outcomeChoice(visit);
  const limit = positiveInteger(address.limit, USUAL_RULES);
  const search = statement(
    [
      `COUNTERFACTUAL RULES IN ${quoted(collection.name)}`,
      on(field, gap),
      where([], address.where),
      `LIMIT ${limit}`,
    ],
    { gap },
  );
  const lead =
    "Changes that recur among the closest pairs. These were chosen for their different outcomes, " +
    "so a rule does not say how often its change has no effect.";

  return [
    heading("Rules", lead),
    controls(address, fieldControl, gapControl, conditionEntry(visit)),
    panel(search, visit, (answer) => [
      h(
        "ol",
        { class: "card rules" },
        answer.rows.map((row, at) => rule(visit, field, row, answer.rows[0].count, at === 0)),
      ),
      more(address, answer, limit),
    ]),
  ];
}

/**
 * Its examples are drawn when it is first opened.
 * @param {Visit} visit
 * @param {string} field
 * @param {Row} row
 * @param {number} highestCount
 * @param {boolean} open
 */
function rule(visit, field, row, highestCount, open) {
  const support = `${counted(row.count, "pair")}${row.against ? `, ${number(row.against)} against` : ""}`;
  const summary = h(
    "summary",
    {},
    change(row.change),
    h("span", {}, row.effect),
    bar((row.count - row.against) / highestCount),
    h("span", { class: "muted" }, support),
  );
  const details = h("details", { open }, summary);
  details.addEventListener("toggle", () => details.append(examples(visit, field, row.examples)), {
    once: true,
  });
  return h("li", {}, details);
}

/**
 * @param {Visit} visit
 * @param {string} field
 * @param {string[][]} ids Before and after the change.
 */
function examples(visit, field, ids) {
  const { collection } = visit;
  const terms = ids.map((_, at) => `query.id = $before${at + 1} AND id = $after${at + 1}`);
  const params = ids.flatMap(([before, after], at) => [
    [`before${at + 1}`, before],
    [`after${at + 1}`, after],
  ]);
  const search = statement(
    [
      `SIMILAR TO $queries IN ${quoted(collection.name)}`,
      `WHERE ${terms.join(" OR ")}`,
      `RETURN query, ${pairOutputs(outcomeField(field))}`,
    ],
    { queries: [...new Set(ids.map(([before]) => before))], ...Object.fromEntries(params) },
  );
  /** @param {string} id */
  const target = (id) => ({
    view: "counterfactuals",
    in: collection.name,
    id,
    find: "different",
    on: field,
  });
  return panel(search, visit, (answer) =>
    h(
      "ul",
      { class: "grid pairs" },
      answer.rows.map((row) => pairCard(collection, answer, row, { field, target })),
    ),
  );
}
