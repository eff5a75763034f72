// The first page: every collection, and where to drop a file.

import { href } from "../address.js";
import { read } from "../api.js";
import { describe, explainerOf, SHOW_COLLECTIONS } from "../collection.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { facts } from "../parts/cards.js";
import { heading } from "../parts/controls.js";
import { failure } from "../parts/notices.js";
import { balance } from "../parts/outcomes.js";
import { strip } from "../parts/panel.js";
import { dropZone } from "./load.js";

const MOST_FIELDS = 12;

/** @param {Visit<Collection | undefined>} visit */
export async function collections({ address, signal }) {
  const answer = await read(SHOW_COLLECTIONS, { signal });
  if (!answer.rows.length) {
    const lead =
      "Load a file, then click any graph to see the nearest ones that turned out differently.";
    return [heading("No collections yet", lead), dropZone()];
  }
  const cards = [];
  // One at a time, since a server refuses more statements at once than its limit on jobs.
  let described = Promise.resolve();
  for (const listed of answer.rows) {
    const body = h("div");
    const link = h(
      "a",
      { class: "covers", href: href({ view: "gallery", in: listed.name }) },
      listed.name,
    );
    const size = h("span", { class: "muted" }, counted(listed.graphs, "graph"));
    cards.push(
      h("li", { class: "card" }, h("div", { class: "line" }, h("h2", {}, link), size), body),
    );
    described = described.then(async () =>
      fill(body, await summary(listed, signal).catch(failure)),
    );
  }
  return [
    heading("Collections", "Open one, then click a graph to see its counterfactuals."),
    strip(SHOW_COLLECTIONS, address, { answer }),
    h("ul", { class: "grid collections" }, cards),
    dropZone(),
  ];
}

/**
 * @param {Row} listed
 * @param {AbortSignal} signal
 */
async function summary(listed, signal) {
  const collection = await describe(listed, signal);
  const explainer = await explainerOf(collection, signal);
  const { properties, options, index_version, molecules } = collection;
  const fields = [...new Set([...(molecules ? ["smiles"] : []), ...properties])];
  const hidden = fields.length - MOST_FIELDS;
  return facts([
    ["Outcomes", balance(collection)],
    [
      "Fields",
      fields.length > 0 && [
        fields.slice(0, MOST_FIELDS).map((name) => h("code", { class: "tag" }, name)),
        hidden > 0 && `and ${hidden} more`,
      ],
    ],
    [
      "Options",
      Object.keys(options)
        .filter((name) => options[name])
        .join(", "),
    ],
    ["Index", index_version ? `Ready, version ${index_version}` : "The first search builds it"],
    ["Explainer", explainer ? `Predicts ${explainer.target}` : "Not trained"],
  ]);
}
