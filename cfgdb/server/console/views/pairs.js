// The closest pairs with different outcomes in a whole collection.

import { positiveInteger } from "../address.js";
import { on, outcomeField, quoted, statement, where } from "../cfql/writing.js";
import { h } from "../dom.js";
import { pairCard, pairOutputs } from "../parts/cards.js";
import { conditionEntry, controls, heading, more, outcomeChoice } from "../parts/controls.js";
import { panel } from "../parts/panel.js";

const USUAL_PAIRS = 10;

/** @param {Visit} visit */
export function pairs(visit) {
  const { address, collection } = visit;
  const { field, gap, fieldControl, gapControl } = outcomeChoice(visit);
  const limit = positiveInteger(address.limit, USUAL_PAIRS);
  const search = statement(
    [
      `COUNTERFACTUAL PAIRS IN ${quoted(collection.name)}`,
      on(field, gap),
      where([], address.where),
      `LIMIT ${limit}`,
      `RETURN query, ${pairOutputs(outcomeField(field))}`,
    ],
    { gap },
  );
  /** @param {string} id */
  const target = (id) => ({
    view: "counterfactuals",
    in: address.in,
    id,
    find: "different",
    on: field,
    by: address.by,
  });

  return [
    heading(
      "Pairs",
      "The most alike graphs whose outcomes differ: cliffs, and conflicting duplicates.",
    ),
    controls(address, fieldControl, gapControl, conditionEntry(visit)),
    panel(search, visit, (answer) => [
      h(
        "ol",
        { class: "grid pairs" },
        answer.rows.map((row) => pairCard(collection, answer, row, { field, target })),
      ),
      more(address, answer, limit),
    ]),
  ];
}
