// The index's concepts: kinds of neighbourhood, and how often each outcome has them.

import { href } from "../address.js";
import { quoted } from "../cfql/writing.js";
import { h } from "../dom.js";
import { counted, percent } from "../format.js";
import { choice, controls, heading } from "../parts/controls.js";
import { bar, outcome } from "../parts/outcomes.js";
import { panel } from "../parts/panel.js";
import { thumbnail } from "../parts/pictures.js";

/** @param {Row} concept How far apart the outcomes' shares of it are. */
function spread({ shares }) {
  const values = Object.values(shares);
  return values.length && Math.max(...values) - Math.min(...values);
}

/** @type {[name: string, title: string, rank: (concept: Row) => number][]} */
const ORDERS = [
  ["", "Most telling first", (concept) => -spread(concept)],
  ["common", "Commonest first", (concept) => -concept.graphs],
  ["number", "By number", (concept) => concept.concept],
];

/** @param {Visit} visit */
export function concepts(visit) {
  const { address, collection } = visit;
  const [order, , rank] = ORDERS.find(([name]) => name === address.order) ?? ORDERS[0];
  const lead =
    "The kinds of neighbourhood that the index found, each marked in an example, " +
    "with the share of each outcome’s graphs that have it.";
  return [
    heading("Concepts", lead),
    controls(
      address,
      choice(
        "Order",
        "order",
        order,
        ORDERS.map(([name, title]) => [name, title]),
      ),
    ),
    panel({ query: `SHOW CONCEPTS ON ${quoted(collection.name)}` }, visit, ({ rows }) => {
      const used = rows.filter(({ graphs }) => graphs).sort((a, b) => rank(a) - rank(b));
      return h(
        "ul",
        { class: "grid concepts" },
        used.map((row) => card(visit, row)),
      );
    }),
  ];
}

/**
 * @param {Visit} visit
 * @param {Row} row
 */
function card(visit, { concept, graphs, shares, example, example_graph }) {
  const { collection } = visit;
  const members = href({ view: "gallery", in: collection.name, concept: String(concept) });
  const lines = Object.entries(shares).map(([name, share]) => {
    // The server names a share as Python writes its label, with `True` for true.
    const rank = collection.classes.findIndex(({ label }) =>
      typeof label === "string"
        ? label === name
        : String(label) === name.toLowerCase() || label === Number(name),
    );
    return [
      outcome(collection, collection.classes[rank]?.label ?? name),
      bar(share, rank),
      h("span", {}, percent(share)),
    ];
  });
  return h(
    "li",
    { class: "card graph" },
    thumbnail(visit, example_graph, { query: "HAS CONCEPT $concept", params: { concept } }),
    h(
      "div",
      { class: "line" },
      h("a", { class: "covers", href: members }, `Concept ${concept}`),
      h("span", { class: "muted" }, counted(graphs, "graph")),
    ),
    h("p", { class: collection.molecules ? "smiles" : "muted" }, example),
    h("div", { class: "shares" }, lines),
  );
}
