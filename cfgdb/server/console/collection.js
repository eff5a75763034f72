// What the views need to know of a collection before they can ask anything else.

import { read } from "./api.js";
import { quoted } from "./cfql/writing.js";

/** A label with more values than this is treated as a quantity. */
const MOST_CLASSES = 12;

export const SHOW_COLLECTIONS = { query: "SHOW COLLECTIONS" };

/**
 * @param {Row} listed A row of SHOW COLLECTIONS.
 * @param {AbortSignal} signal
 * @returns {Promise<Collection>}
 */
export async function describe(listed, signal) {
  const from = `FROM ${quoted(listed.name)}`;
  const [labels, [sample]] = await Promise.all(
    [
      `SELECT label, count(*) AS graphs ${from} WHERE label IS NOT NULL
       GROUP BY label ORDER BY graphs DESC, label LIMIT ${MOST_CLASSES + 1}`,
      `SELECT id, smiles, label, properties ${from} LIMIT 1`,
    ].map(async (query) => (await read({ query }, { signal })).rows),
  );
  return /** @type {Collection} */ ({
    ...listed,
    classes: labels.length > MOST_CLASSES ? [] : labels,
    labelled: labels.length > 0,
    sample,
    molecules: Boolean(sample?.smiles),
  });
}

/**
 * The row of SHOW EXPLAINER, if one has been trained.
 * @param {Collection} collection
 * @param {AbortSignal} signal
 * @returns {Promise<Row | undefined>}
 */
export async function explainerOf({ name }, signal) {
  return (await read({ query: `SHOW EXPLAINER ON ${quoted(name)}` }, { signal })).rows[0];
}

/**
 * The fields that can be an outcome, the label first.
 * @param {Collection} collection
 */
export function outcomeFields({ labelled, properties }) {
  return labelled || !properties.length ? [...new Set(["label", ...properties])] : properties;
}
