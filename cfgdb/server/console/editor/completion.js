// Offers keywords, collections, fields and parameters, by what comes before the cursor.

import { tokens } from "../cfql/tokens.js";
import { COMPUTED_FIELDS, FUNCTIONS, KEYWORDS, STORED_FIELDS } from "../cfql/words.js";
import { property, quoted } from "../cfql/writing.js";

/** @import { CompletionSource } from "../vendor/codemirror.js" */

const BEFORE_COLLECTION = /\b(FROM|IN|INTO|UPDATE|COLLECTION|(INDEX|CONCEPTS|EXPLAINER)\s+ON)\s+$/i;

/**
 * @param {{collections: string[], properties: string[], parameters: () => string[]}} names
 * @returns {CompletionSource}
 */
export function completions({ collections, properties, parameters }) {
  const stored = [...STORED_FIELDS, ...properties.map(property)];
  const anywhere = [
    ...options(stored, "field", 2),
    ...options([...KEYWORDS], "keyword", 1),
    ...options(COMPUTED_FIELDS, "computed"),
    ...options(FUNCTIONS, "function"),
  ];

  return ({ state, pos, explicit }) => {
    const last = tokens(state.sliceDoc(0, pos)).at(-1);
    if (last && ["comment", "text", "number"].includes(last.kind)) return null;
    const word = last && !["blank", "symbol"].includes(last.kind) ? last : undefined;
    const from = word?.from ?? pos;
    const before = state.sliceDoc(Math.max(from - 40, 0), from);

    if (word?.kind === "parameter") {
      const named = parameters().map((name) => `$${name}`);
      return { from, options: options(named, "parameter") };
    }
    if (before.endsWith("query.")) return { from, options: options(stored, "field") };
    if (!word && !explicit) return null;
    if (BEFORE_COLLECTION.test(before)) {
      return { from, options: options(collections.map(quoted), "collection") };
    }
    return { from, options: anywhere };
  };
}

/**
 * @param {string[]} labels
 * @param {string} detail
 */
function options(labels, detail, boost = 0) {
  return labels.map((label) => ({ label, detail, boost }));
}
