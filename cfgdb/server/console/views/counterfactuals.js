// One graph's counterfactuals. Clicking a hit makes it the query, and the trail leads back.

import { decoded, href, positiveInteger } from "../address.js";
import { ApiError, read } from "../api.js";
import { on, outcomeField, quoted, source, statement, where } from "../cfql/writing.js";
import { h } from "../dom.js";
import { clipped, number, written } from "../format.js";
import { facts, pairCard, pairOutputs } from "../parts/cards.js";
import {
  choice,
  conditionEntry,
  controls,
  finder,
  heading,
  labelOptions,
  more,
  outcomeChoice,
} from "../parts/controls.js";
import { outcome } from "../parts/outcomes.js";
import { panel } from "../parts/panel.js";
import { pairPicture, thumbnail } from "../parts/pictures.js";

const USUAL_HITS = 5;
/** A larger pair takes about a second to draw, so the hits are listed without waiting for that. */
const MOST_NODES_DRAWN_AT_ONCE = 200;
const LONGEST_TRAIL = 12;

/** @param {Visit} visit */
export async function counterfactuals(visit) {
  const { address, collection } = visit;
  const stored = address.id ? await storedGraph(visit) : undefined;
  const { field, gap, fieldControl, gapControl } = outcomeChoice(visit);
  const limit = positiveInteger(address.limit, USUAL_HITS);
  const isLarge = stored?.node_count > MOST_NODES_DRAWN_AT_ONCE;
  const hasOutcomes = collection.labelled || collection.properties.length > 0;
  const isSimilar = (address.find ?? (collection.labelled ? "" : "similar")) === "similar";

  // A query without an outcome must say which it wants. The rarest is mostly the one of interest.
  const hasOwn = (field === "label" ? stored?.label : stored?.properties[field]) != null;
  const labels = field === "label" && !isSimilar ? labelOptions(collection) : [];
  const wanted = labels.length ? (address.outcome ?? (hasOwn ? "" : labels.at(-1)?.[0])) : "";
  const ownGap = hasOwn && !isSimilar ? gap : undefined;
  const { graph, params } = source(address);
  const search = statement(
    [
      `${isSimilar ? "SIMILAR TO" : "COUNTERFACTUAL OF"} ${graph} IN ${quoted(collection.name)}`,
      !isSimilar && on(field, ownGap),
      where(
        [
          wanted
            ? "label = $outcome"
            : !isSimilar && !hasOwn && `${outcomeField(field)} IS NOT NULL`,
        ],
        address.where,
      ),
      `LIMIT ${limit}`,
      `RETURN ${pairOutputs(outcomeField(field), !isLarge)}${collection.molecules ? ", smiles" : ""}`,
    ],
    { ...params, outcome: decoded(wanted), gap: ownGap },
  );

  const steps = trailOf(address);
  const trail = JSON.stringify(
    [...steps, { id: address.id, smiles: address.smiles }].slice(-LONGEST_TRAIL),
  );
  /** @param {string} id */
  const target = (id) => ({
    ...address,
    id,
    trail,
    smiles: undefined,
    outcome: undefined,
    limit: undefined,
  });

  return [
    heading(
      `${isSimilar ? "Graphs like" : "Counterfactuals of"} ${address.id ?? "your molecule"}`,
      "The nearest come first, aligned with the query. Click a hit to go on from there.",
      finder(visit, "counterfactuals", "Find counterfactuals"),
    ),
    steps.length > 0 && breadcrumbs(address, steps),
    h(
      "div",
      { class: "beside" },
      subject(visit, stored),
      h(
        "div",
        { class: "stack" },
        controls(
          address,
          hasOutcomes &&
            choice("Find", "find", isSimilar ? "similar" : "different", [
              ["different", "Counterfactuals"],
              ["similar", "Similar graphs"],
            ]),
          !isSimilar && [fieldControl, hasOwn && gapControl],
          labels.length > (hasOwn ? 2 : 0) &&
            choice(
              "Wanted outcome",
              "outcome",
              wanted,
              hasOwn ? [["", "Any other"], ...labels] : labels,
            ),
          conditionEntry(visit),
        ),
        panel(search, visit, (answer) => [
          h(
            "ol",
            { class: "stack" },
            answer.rows.map((row) => {
              const drawing = isLarge ? pairPicture(visit, stored?.id, row.id) : undefined;
              return pairCard(collection, answer, row, { field, target, drawing });
            }),
          ),
          more(address, answer, limit),
        ]),
      ),
    ),
  ];
}

/** @param {Visit} visit */
async function storedGraph({ address: { id }, collection: { name }, signal }) {
  const outputs = "id, label, smiles, node_count, edge_count, properties";
  const query = `SELECT ${outputs} FROM ${quoted(name)} WHERE id = $id`;
  const [row] = (await read({ query, params: { id } }, { signal })).rows;
  if (!row) throw new ApiError({ code: "not_found", message: `“${name}” has no graph “${id}”.` });
  return row;
}

/**
 * @param {Visit} visit
 * @param {Row | undefined} stored
 */
function subject(visit, stored) {
  const {
    address: { id, smiles },
    collection,
  } = visit;
  const text = stored ? stored.smiles : smiles;
  const explained = href({ view: "explain", in: collection.name, id, smiles });
  return h(
    "aside",
    { class: "card stack", "aria-label": "The query" },
    stored
      ? thumbnail(visit, stored.id)
      : h("p", { class: "muted" }, "Not stored, so it has no outcome."),
    text && h("code", { class: "smiles" }, text),
    stored &&
      facts([
        ["Outcome", stored.label !== null && outcome(collection, stored.label)],
        [stored.smiles ? "Atoms" : "Nodes", number(stored.node_count)],
        [stored.smiles ? "Bonds" : "Edges", number(stored.edge_count)],
        ...Object.entries(stored.properties).map(
          ([name, value]) => /** @type {[string, string]} */ ([name, clipped(written(value), 200)]),
        ),
      ]),
    h("a", { class: "button", href: explained }, "Explain its outcome"),
  );
}

/**
 * @param {Address} address
 * @returns {{id?: string, smiles?: string}[]} The earlier queries of this walk.
 */
function trailOf({ trail }) {
  const steps = decoded(trail);
  return Array.isArray(steps) ? steps.filter((step) => step?.id || step?.smiles) : [];
}

/**
 * @param {Address} address
 * @param {ReturnType<typeof trailOf>} steps
 */
function breadcrumbs(address, steps) {
  const links = steps.map(({ id, smiles }, at) => {
    const trail = at ? JSON.stringify(steps.slice(0, at)) : undefined;
    const link = h(
      "a",
      { href: href({ ...address, id, smiles, trail }) },
      clipped(written(id ?? smiles), 30),
    );
    return h("li", {}, link);
  });
  const here = h("li", { "aria-current": "step" }, address.id);
  return h("nav", { class: "trail", "aria-label": "Your walk" }, h("ol", {}, links, here));
}
