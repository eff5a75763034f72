// A collection's graphs, a page at a time.

import { decoded, href, positiveInteger } from "../address.js";
import { read } from "../api.js";
import { property, quoted, statement, where } from "../cfql/writing.js";
import { fill, h } from "../dom.js";
import { counted, number, written } from "../format.js";
import { graphCard } from "../parts/cards.js";
import {
  choice,
  conditionEntry,
  controls,
  entry,
  finder,
  heading,
  labelOptions,
} from "../parts/controls.js";
import { outcome } from "../parts/outcomes.js";
import { panel } from "../parts/panel.js";

const PAGE_GRAPHS = 24;

/** @param {Visit} visit */
export function gallery(visit) {
  const { address, collection } = visit;
  const page = positiveInteger(address.page, 1);
  const keys = [
    "node_count",
    ...(collection.labelled ? ["label"] : []),
    ...collection.properties.map(property),
  ];
  const orders = keys.flatMap((key) => [
    [`${key} DESC`, `${key}, highest first`],
    [key, `${key}, lowest first`],
  ]);
  const order = orders.find(([clause]) => clause === address.order)?.[0];
  const shown = order ? order.replace(/ DESC$/, "") : "label";

  const marked = pattern(address);
  const params = { ...marked?.params, outcome: decoded(address.outcome) };
  const from = `FROM ${quoted(collection.name)}`;
  const filter = where(
    [params.outcome !== undefined && "label = $outcome", marked?.query],
    address.where,
  );
  const outputs = new Set(["id", "label", collection.molecules && "smiles", "node_count", shown]);
  const listing = statement(
    [
      `SELECT ${[...outputs].filter(Boolean).join(", ")} ${from}`,
      filter,
      order && `ORDER BY ${order}`,
      `LIMIT ${PAGE_GRAPHS}${page > 1 ? ` OFFSET ${(page - 1) * PAGE_GRAPHS}` : ""}`,
    ],
    params,
  );

  /** @type {(row: Row, sortedBy: string | undefined) => Child} */
  const card = (row, sortedBy) =>
    graphCard(
      visit,
      row.id,
      { view: "counterfactuals", in: collection.name, id: row.id },
      {
        tag: row.label !== null && outcome(collection, row.label),
        detail: sortedBy
          ? `${sortedBy} ${written(row[sortedBy])}`
          : counted(row.node_count, collection.molecules ? "atom" : "node"),
        marked,
      },
    );

  return [
    heading(
      "Gallery",
      "Click a graph to see the nearest ones that turned out differently.",
      finder(visit, "counterfactuals", "Find counterfactuals"),
    ),
    controls(
      address,
      collection.classes.length > 0 &&
        choice("Outcome", "outcome", address.outcome, [["", "Any"], ...labelOptions(collection)]),
      choice("Order", "order", order, [["", "As loaded"], ...orders]),
      collection.molecules &&
        entry("Substructure", "smarts", address.smarts, { placeholder: "SMARTS, such as C#N" }),
      address.concept && entry("Concept", "concept", address.concept, { type: "number", min: 0 }),
      conditionEntry(visit),
    ),
    panel(listing, visit, ({ columns, rows }) => {
      const sortedBy = ["label", "node_count"].includes(shown) ? undefined : columns.at(-1);
      const counting = statement([`SELECT count(*) AS graphs ${from}`, filter], params);
      return [
        h(
          "ul",
          { class: "grid graphs" },
          rows.map((row) => card(row, sortedBy)),
        ),
        pager(visit, page, counting),
      ];
    }),
  ];
}

/**
 * The part of the filter that pictures can show.
 * @param {Address} address
 */
function pattern({ smarts, concept }) {
  const terms = [smarts && "CONTAINS SMARTS $smarts", concept && "HAS CONCEPT $concept"];
  const query = terms.filter(Boolean).join(" AND ");
  return query ? statement([query], { smarts, concept: decoded(concept) }) : undefined;
}

/**
 * The graphs do not wait for their count.
 * @param {Visit} visit
 * @param {number} page
 * @param {Statement} counting
 */
function pager({ address, signal }, page, counting) {
  /** @type {(title: string, to: number) => Child} */
  const link = (title, to) =>
    h("a", { class: "button", href: href({ ...address, page: String(to) }) }, title);
  const element = h("nav", { class: "pager", "aria-label": "Pages" });
  read(counting, { signal }).then(
    ({ rows: [{ graphs }] }) => {
      const pages = Math.ceil(graphs / PAGE_GRAPHS);
      const place = `Page ${number(page)} of ${number(pages)} · ${counted(graphs, "graph")}`;
      fill(
        element,
        page > 1 && link("Previous", page - 1),
        h("span", { class: "muted" }, place),
        page < pages && link("Next", page + 1),
      );
    },
    (error) => fill(element, error.message),
  );
  return element;
}
