// Runs a statement, and shows it above its progress and then its result.

import { href } from "../address.js";
import { ApiError, read } from "../api.js";
import { tokenAt, tokens } from "../cfql/tokens.js";
import { button, fill, h } from "../dom.js";
import { saveCsv, saveJson } from "../download.js";
import { clipped, counted, duration } from "../format.js";
import { empty, failure, notes, progress } from "./notices.js";

const SLOW_START =
  "The first search of a collection builds its index, and the first on a machine compiles code. " +
  "Later ones do neither.";

/**
 * @param {Statement} statement
 * @param {Visit<Collection | undefined>} visit
 * @param {(answer: Answer) => Child} render Given only an answer that has rows.
 * @param {typeof read} send
 */
export function panel(statement, visit, render, send = read) {
  const element = h("section", { class: "panel" });

  async function run() {
    const stopping = new AbortController();
    const message = "You stopped the statement.";
    const waiting = progress(() => stopping.abort(new ApiError({ code: "cancelled", message })));
    waiting.element.append(h("p", { class: "muted" }, SLOW_START));
    fill(element, strip(statement, visit.address), waiting.element);
    try {
      const signal = AbortSignal.any([visit.signal, stopping.signal]);
      const answer = await send(statement, { signal, onProgress: waiting.update });
      const remarks = notes(answer.stats.notes);
      const result = answer.rows.length
        ? [remarks, render(answer)]
        : empty("Nothing found", remarks);
      fill(element, strip(statement, visit.address, { answer }), result);
    } catch (error) {
      if (visit.signal.aborted) return;
      const problem = /** @type {ApiError} */ (error);
      // Outside the editor, a statement has no numbered lines.
      const told = isEditor(visit.address)
        ? problem
        : new ApiError({ code: problem.code, message: problem.message });
      fill(element, strip(statement, visit.address, { problem }), failure(told, run));
    }
  }

  run();
  return element;
}

/**
 * A statement with its parameters, and what can be done with it and its answer.
 * @param {Statement} statement
 * @param {Address} address
 * @param {{answer?: Answer, problem?: Problem}} ending
 */
export function strip({ query, params = {} }, address, { answer, problem } = {}) {
  const given = Object.entries(params).map(([name, value]) =>
    h(
      "span",
      { class: "given" },
      h("span", { class: "cfql-parameter" }, `$${name}`),
      ` = ${clipped(JSON.stringify(value), 120)}`,
    ),
  );
  const json = given.length ? JSON.stringify(params) : undefined;
  const inEditor = href({ view: "query", in: address.in, query, params: json });
  const file = [address.in, address.view || "collections", address.id].map((part) => part ?? "");
  return h(
    "div",
    { class: "strip" },
    !isEditor(address) && h("code", {}, coloured(query, problem), given),
    h(
      "div",
      { class: "actions" },
      answer && h("span", { class: "muted", role: "status" }, summary(answer)),
      !isEditor(address) && h("a", { class: "button quiet", href: inEditor }, "Edit"),
      answer && button("CSV", () => saveCsv(answer, file.join(" ")), "quiet"),
      answer && button("JSON", () => saveJson(answer, file.join(" ")), "quiet"),
      // Browsers offer the clipboard only over HTTPS and on localhost.
      answer && isSecureContext && h("button", { class: "quiet", onclick: copyLink }, "Copy link"),
    ),
  );
}

/**
 * @param {string} source
 * @param {Problem} [problem]
 */
export function coloured(source, problem) {
  const wrong = problem && tokenAt(source, problem);
  return tokens(source).map(({ kind, text, from }) =>
    h(from === wrong?.from ? "mark" : "span", { class: `cfql-${kind}` }, text),
  );
}

/** @param {Address} address */
function isEditor({ view }) {
  return view === "query";
}

/** @param {Answer} answer */
function summary({ rows, stats }) {
  const promise = "exact" in stats && (stats.exact ? "exact" : "approximate");
  return [counted(rows.length, "row"), duration(stats.elapsed_ms), promise]
    .filter(Boolean)
    .join(" · ");
}

/** @param {{target: HTMLElement}} click */
async function copyLink({ target }) {
  await navigator.clipboard.writeText(location.href);
  target.textContent = "Copied";
}
