// Which part of a graph causes its outcome, according to the collection's explainer.

import { href } from "../address.js";
import { on, outcomeField, quoted, source, statement } from "../cfql/writing.js";
import { explainerOf } from "../collection.js";
import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { facts, graphCard, pairCard, pairOutputs } from "../parts/cards.js";
import { finder, heading } from "../parts/controls.js";
import { bar, outcome } from "../parts/outcomes.js";
import { panel } from "../parts/panel.js";
import { picture } from "../parts/pictures.js";
import { training } from "../parts/training.js";

const HITS = 4;

/** @param {Visit} given */
export async function explain(given) {
  const { collection, signal } = given;
  const id = given.address.id ?? (given.address.smiles ? undefined : collection.sample?.id);
  const visit = { ...given, address: { ...given.address, id } };
  const hasSubject = Boolean(id ?? given.address.smiles);
  const result = h("div");
  /** @param {Row} explainer */
  const show = ({ target }) => hasSubject && fill(result, explanation(visit, target));

  const explainer = await explainerOf(collection, signal);
  if (explainer) show(explainer);
  return [
    heading(
      hasSubject ? `Explain ${id ?? "your molecule"}` : "Explain",
      "A network trained on the collection predicts the outcome, and marks the part that causes it.",
      finder(visit, "explain", "Explain"),
    ),
    await training(visit, explainer, show),
    result,
  ];
}

/**
 * @param {Visit} visit
 * @param {string} field What the explainer predicts.
 */
function explanation(visit, field) {
  const { address, collection } = visit;
  const { graph, params } = source(address);
  const outputs = `${outcomeField(field)} AS outcome, prediction, probability, cause, fidelity, evidence`;
  const asked = statement(
    [`EXPLAIN ${graph} IN ${quoted(collection.name)}`, `RETURN ${outputs}, node_scores, picture`],
    params,
  );
  return panel(asked, visit, (answer) => {
    const [row] = answer.rows;
    return [
      h(
        "div",
        { class: "card explanation" },
        picture(answer, row, `${address.id ?? "The query"} with its cause marked`),
        verdict(visit, field, row),
      ),
      row.evidence.length > 0 && [
        h("h2", {}, "Evidence: stored graphs that share the cause"),
        h(
          "ul",
          { class: "grid graphs evidence" },
          row.evidence.map((/** @type {Row} */ cited) =>
            graphCard(
              visit,
              cited.id,
              { view: "explain", in: collection.name, id: cited.id },
              {
                tag: outcome(collection, cited.outcome, field),
                detail: `${percent(cited.similarity)} match`,
              },
            ),
          ),
        ),
      ],
      h("h2", {}, "Do its counterfactuals differ in the cause, or elsewhere?"),
      explainedHits(visit, field, row),
    ];
  });
}

/**
 * @param {Visit} visit
 * @param {string} field
 * @param {Row} row
 */
function verdict({ address: { id, smiles }, collection }, field, row) {
  /** @type {(title: string, chance: number) => Child} */
  const line = (title, chance) => [
    h("span", {}, title),
    bar(chance),
    h("span", {}, percent(chance)),
  ];
  const search = href({
    view: "counterfactuals",
    in: collection.name,
    id,
    smiles,
    find: "different",
    on: field,
  });
  const isWrong = row.outcome !== null && row.outcome !== row.prediction;
  return h(
    "div",
    { class: "stack" },
    facts([
      ["Predicted", outcome(collection, row.prediction, field)],
      ["Stored", row.outcome !== null && outcome(collection, row.outcome, field)],
      ["Cause", h("span", { class: "smiles" }, row.cause)],
    ]),
    isWrong &&
      h(
        "p",
        { class: "wrong" },
        "The prediction is wrong, and the cause is that of the prediction.",
      ),
    h("h3", {}, "Probability of the prediction"),
    h(
      "div",
      { class: "shares" },
      line("Whole graph", row.probability),
      line("Cause alone", row.fidelity.alone),
      line("Without the cause", row.fidelity.without),
    ),
    h(
      "small",
      { class: "muted" },
      "A fragment alone is unlike any stored graph, so even a true cause can score low there.",
    ),
    h("a", { class: "button", href: search }, "Find its counterfactuals"),
  );
}

/**
 * @param {Visit} visit
 * @param {string} field
 * @param {Row} explained
 */
function explainedHits(visit, field, explained) {
  const { address, collection } = visit;
  const { graph, params } = source(address);
  const prediction = explained.outcome === null ? explained.prediction : undefined;
  const search = statement(
    [
      `EXPLAIN COUNTERFACTUAL OF ${graph} IN ${quoted(collection.name)}`,
      on(field, undefined),
      prediction !== undefined && `WHERE ${outcomeField(field)} != $prediction`,
      `LIMIT ${HITS}`,
      `RETURN ${pairOutputs(outcomeField(field))}, overlap`,
    ],
    { ...params, prediction },
  );
  /** @param {string} id */
  const target = (id) => ({ view: "explain", in: collection.name, id });
  return panel(search, visit, (answer) => {
    const cards = answer.rows.map((row) => {
      const detail =
        row.overlap !== null &&
        h("p", { class: "muted" }, `${percent(row.overlap)} of the edits lie in a cause.`);
      return pairCard(collection, answer, row, { field, target, detail });
    });
    return h("ol", { class: "grid pairs" }, cards);
  });
}
