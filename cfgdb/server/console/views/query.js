// The CFQL editor, with its parameters, examples and history.

import { record } from "../address.js";
import { ApiError, execute, read } from "../api.js";
import { examples } from "../cfql/examples.js";
import { tokens } from "../cfql/tokens.js";
import { SHOW_COLLECTIONS } from "../collection.js";
import { button, fill, h } from "../dom.js";
import { forgetHistory, recalled, remember } from "../editor/history.js";
import { clipped } from "../format.js";
import { parseJson } from "../json.js";
import { heading } from "../parts/controls.js";
import { failure } from "../parts/notices.js";
import { coloured, panel } from "../parts/panel.js";
import { plan } from "../parts/plan.js";
import { table } from "../parts/table.js";

/** @param {Visit<Collection | undefined>} visit */
export async function query(visit) {
  const { address, collection, signal } = visit;
  // CodeMirror is larger than all the rest, so only this view loads it.
  const [{ Editor }, listed] = await Promise.all([
    import("../editor/editor.js"),
    read(SHOW_COLLECTIONS, { signal }),
  ]);
  const parameters = h(
    "textarea",
    { rows: 1, spellcheck: "false", placeholder: '{"id": "m1"}' },
    address.params,
  );
  const names = {
    collections: listed.rows.map(({ name }) => name),
    properties: collection?.properties ?? [],
    parameters: () => Array.from(parameters.value.matchAll(/"(\w+)"\s*:/g), ([, name]) => name),
  };
  const editor = new Editor(address.query ?? "", names, run);
  signal.addEventListener("abort", () => editor.destroy());
  parameters.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) run();
  });
  const result = h("div");
  const history = h("div", { class: "stack" });
  let running = new AbortController();

  function run() {
    const typed = { query: editor.text, params: parameters.value.trim() };
    if (!typed.query.trim()) return;
    record({ view: "query", in: address.in, ...typed });
    remember(typed);
    listHistory();
    show(execute);
  }

  /** @param {typeof read} send */
  function show(send) {
    running.abort();
    running = new AbortController();
    editor.mark();
    const params = parsed(parameters.value);
    if (params instanceof ApiError) return fill(result, failure(params));
    const statement = { query: editor.text, params, collection: collection?.name };
    /** @type {typeof read} */
    const marking = (asked, watch) =>
      send(asked, watch).catch((problem) => {
        if (editor.text === asked.query) editor.mark(problem);
        throw problem;
      });
    const own = { ...visit, signal: AbortSignal.any([signal, running.signal]) };
    fill(result, panel(statement, own, isPlan(statement.query) ? plan : table, marking));
  }

  /** @param {import("../editor/history.js").Entry} entry */
  function put({ query, params }) {
    editor.text = query;
    parameters.value = params;
    editor.focus();
  }

  function listHistory() {
    const entries = recalled().map((entry) =>
      h(
        "li",
        {},
        h(
          "button",
          { onclick: () => put(entry) },
          h("code", {}, coloured(clipped(entry.query, 200))),
        ),
      ),
    );
    const clear = button("Clear", () => (forgetHistory(), listHistory()), "quiet");
    fill(
      history,
      entries.length > 0 && [
        h("div", { class: "line" }, h("h2", {}, "History"), clear),
        h("ul", { class: "menu history" }, entries),
      ],
    );
  }

  const starters = examples(collection).map(({ title, query, params }) =>
    h(
      "li",
      {},
      button(title, () => (put({ query, params: params ? JSON.stringify(params) : "" }), run())),
    ),
  );
  listHistory();
  if (address.query) show(readFromAddress);
  return [
    heading("CFQL", "Ctrl+Enter runs the statement, and Ctrl+Space completes a word."),
    h(
      "div",
      { class: "workbench" },
      h(
        "div",
        { class: "stack" },
        h(
          "div",
          { class: "card composer" },
          editor.element,
          h(
            "div",
            { class: "controls" },
            h("label", {}, "Parameters, as JSON", parameters),
            button("Run", run, "primary"),
          ),
        ),
        result,
      ),
      h(
        "aside",
        { class: "stack" },
        h("h2", {}, "Examples"),
        h("ul", { class: "menu" }, starters),
        history,
      ),
    ),
  ];
}

/**
 * Anyone can write an address, so its statement may only read until the user presses Run.
 * @type {typeof read}
 */
function readFromAddress(statement, watch) {
  return read(statement, watch).catch((problem) => {
    if (problem.code !== "forbidden") throw problem;
    const message =
      "This statement changes the database, and an address never does. To run it, press Run.";
    throw new ApiError({ code: "not_run", message });
  });
}

/**
 * @param {string} text
 * @returns {Row | ApiError}
 */
function parsed(text) {
  try {
    return parseJson(text.trim() || "{}");
  } catch (error) {
    const message = `The parameters are not JSON: ${/** @type {Error} */ (error).message}`;
    return new ApiError({ code: "invalid_parameter", message });
  }
}

/** @param {string} source */
function isPlan(source) {
  const first = tokens(source).find(({ kind }) => kind === "keyword");
  return /^(PLAN|PROFILE)$/i.test(first?.text ?? "");
}
