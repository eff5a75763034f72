// What stands in for a result: progress, a failure, or the reason why there is nothing.

import { button, h } from "../dom.js";
import { number } from "../format.js";

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function empty(title, ...advice) {
  return h("div", { class: "empty" }, h("h2", {}, title), advice);
}

/** @param {string[]} remarks */
export function notes(remarks) {
  return (
    remarks.length > 0 &&
    h(
      "ul",
      { class: "notes" },
      remarks.map((note) => h("li", {}, note)),
    )
  );
}

/**
 * @param {any} error
 * @param {() => unknown} [retry] Offered if the request itself was not at fault.
 */
export function failure({ code, name, message, line, column }, retry) {
  // An error that is not the server's has a number for its code, or none.
  const kind = typeof code === "string" ? code.replaceAll("_", " ") : name;
  const mayPass = ["unreachable", "overloaded", "closed", "cancelled"].includes(code);
  const place = line ? ` · line ${line}, column ${column}` : "";
  return h(
    "div",
    { class: "failure", role: "alert" },
    h("p", {}, h("small", {}, kind, place), message),
    retry && mayPass && button("Try again", retry),
  );
}

/**
 * It fades in, so that a quick answer does not flash it.
 * @param {() => unknown} stop
 */
export function progress(stop) {
  const stage = h("span", { role: "status" }, "Working");
  const count = h("span", { class: "muted" });
  const bar = h("progress", { "aria-label": "Progress" });
  return {
    element: h("div", { class: "progress" }, stage, count, bar, button("Stop", stop)),
    /** @param {Progress} now */
    update(now) {
      if (now.stage && now.stage !== stage.textContent) stage.textContent = now.stage;
      count.textContent = now.total ? `${number(now.done)} of ${number(now.total)}` : "";
      if (now.total) bar.value = now.done / now.total;
      else bar.removeAttribute("value");
    },
  };
}
