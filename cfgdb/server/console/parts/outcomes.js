// An outcome has the same colour in every view, and is always written beside it.

import { h } from "../dom.js";
import { number, percent, written } from "../format.js";

const HUES = 6;

/**
 * @param {Collection} collection
 * @param {Value} value
 */
export function outcome({ classes }, value, field = "label") {
  const rank = field === "label" ? classes.findIndex(({ label }) => label === value) : -1;
  const name = (field !== "label" || typeof value !== "string") && h("small", {}, `${field} `);
  return h("span", { class: `outcome ${hue(rank)}` }, name, written(value));
}

/**
 * How the collection's graphs divide among its labels.
 * @param {Collection} collection
 */
export function balance(collection) {
  const { classes, graphs, labelled } = collection;
  if (!classes.length) return labelled ? "Many different labels" : "No labels";
  return h(
    "div",
    { class: "shares" },
    classes.map((each, rank) => [
      outcome(collection, each.label),
      bar(each.graphs / graphs, rank),
      h("span", { title: percent(each.graphs / graphs) }, number(each.graphs)),
    ]),
  );
}

/**
 * @param {number} share From 0 to 1.
 * @param {number} rank Of the label whose colour it takes.
 */
export function bar(share, rank = -1) {
  const element = h("span", { class: `bar ${hue(rank)}` });
  element.style.setProperty("--share", String(share));
  return element;
}

/** @param {number} rank */
function hue(rank) {
  return rank < 0 ? "" : `hue-${rank % HUES}`;
}
