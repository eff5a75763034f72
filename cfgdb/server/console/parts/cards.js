// A graph, or a pair of graphs, as a card.

import { href } from "../address.js";
import { h } from "../dom.js";
import { outcome } from "./outcomes.js";
import { picture, thumbnail } from "./pictures.js";

/**
 * @param {Visit} visit
 * @param {string} id
 * @param {Address} target Where a click anywhere on the card leads.
 * @param {{tag?: Child, detail?: Child, marked?: Statement}} extras
 */
export function graphCard(visit, id, target, { tag, detail, marked }) {
  return h(
    "li",
    { class: "card graph" },
    thumbnail(visit, id, marked),
    h("div", { class: "line" }, h("a", { class: "covers", href: href(target) }, id), tag),
    detail && h("p", { class: "muted" }, detail),
  );
}

/**
 * The outputs that `pairCard` reads.
 * @param {string} field The outcome, in CFQL.
 */
export function pairOutputs(field, withPicture = true) {
  const outcomes = `query.${field} AS query_outcome, ${field} AS outcome`;
  return `id, ${outcomes}, distance, change${withPicture ? ", picture" : ""}`;
}

/**
 * A hit beside its query. A row of PAIRS also names the query, which then has a link too.
 * @param {Collection} collection
 * @param {Answer} answer
 * @param {Row} row
 * @param {{field: string, target: (id: string) => Address, drawing?: Child, detail?: Child}} about
 */
export function pairCard(collection, answer, row, { field, target, drawing, detail }) {
  const isSearch = row.query === undefined;
  const name = `${row.query ?? "The query"} beside ${row.id}`;
  /** @param {string} id */
  const link = (id) =>
    h("a", { class: isSearch && "covers", href: href(target(id)), title: "Go on from here" }, id);

  return h(
    "li",
    { class: "card pair" },
    h(
      "div",
      { class: "line" },
      h(
        "h3",
        {},
        !isSearch && link(row.query),
        row.query_outcome !== null && outcome(collection, row.query_outcome, field),
        h("span", { class: "muted" }, "→"),
        link(row.id),
        row.outcome !== null && outcome(collection, row.outcome, field),
      ),
      h("span", { class: "muted" }, `distance ${row.distance}`),
    ),
    drawing ?? picture(answer, row, name),
    change(row.change),
    detail,
  );
}

/**
 * A swap of fragments is set as code, and a sentence as text.
 * @param {string} text
 */
export function change(text) {
  const sides = /^(\S+) → (\S+)$/.exec(text);
  const swap = sides && [h("del", {}, sides[1]), " → ", h("ins", {}, sides[2])];
  return h("p", { class: "change" }, swap ?? text);
}

/** @param {[term: string, meaning: Child][]} entries Those without a meaning are left out. */
export function facts(entries) {
  const given = entries.filter(([, meaning]) => meaning);
  return h(
    "dl",
    {},
    given.map(([term, meaning]) => [h("dt", {}, term), h("dd", {}, meaning)]),
  );
}
