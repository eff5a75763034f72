// Statements to start from, written for the open collection.

import { literal, property, quoted } from "./writing.js";

/**
 * @param {Collection | undefined} collection
 * @returns {(Statement & {title: string})[]}
 */
export function examples(collection) {
  /** @type {ReturnType<typeof examples>} */
  const found = [];
  /** @type {(title: string, lines: string[], params?: Row) => void} */
  const add = (title, lines, params) => found.push({ title, query: lines.join("\n"), params });

  if (collection?.sample) {
    const { sample, classes, labelled, molecules } = collection;
    const name = quoted(collection.name);
    const graph = `GRAPH ${literal(sample.id)} IN ${name}`;
    const search = `${sample.label === null ? "SIMILAR TO" : "COUNTERFACTUAL OF"} ${graph}`;
    const drawn = "RETURN id, label, distance, change, picture";
    const quantity = Object.keys(sample.properties).find(
      (key) => typeof sample.properties[key] === "number",
    );

    add("Search from a stored graph", [search, "LIMIT 5", drawn]);
    if (molecules && classes.length) {
      add(
        "Search from a SMILES",
        [`COUNTERFACTUAL OF SMILES $smiles IN ${name}`, "WHERE label = $wanted", "LIMIT 5", drawn],
        { smiles: sample.smiles, wanted: classes.at(-1)?.label },
      );
    }
    if (quantity) {
      const field = property(quantity);
      add(`Search on ${quantity}`, [
        `COUNTERFACTUAL OF ${graph}`,
        `ON ${field} BY 1`,
        `RETURN id, ${field}, ${field} - query.${field} AS shift, change`,
      ]);
    }
    if (molecules) {
      add("Find a substructure", [
        `SELECT id, label, picture FROM ${name}`,
        "WHERE CONTAINS SMARTS 'C#N'",
        "LIMIT 10",
      ]);
    }
    if (labelled) {
      add("Count the outcomes", [
        `SELECT label, count(*) AS graphs, avg(node_count) FROM ${name}`,
        "GROUP BY label",
        "ORDER BY graphs DESC",
      ]);
      add("The closest pairs", [`COUNTERFACTUAL PAIRS IN ${name}`, "LIMIT 10"]);
    }
    add("Profile a search", [`PROFILE ${search}`]);
    add("Describe the index", [`SHOW INDEX ON ${name}`]);
  }
  add("List the collections", ["SHOW COLLECTIONS"]);
  add("List the jobs", ["SHOW JOBS"]);
  return found;
}
