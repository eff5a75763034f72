// cfgdb's drawings. Each is shown as an image, in which a browser runs and fetches nothing.

import { read } from "../api.js";
import { quoted } from "../cfql/writing.js";
import { button, fill, h } from "../dom.js";
import { save } from "../download.js";

/** A large graph takes a while to draw, and a click must not wait behind a page of them. */
const DRAWN_AT_ONCE = 2;

/** @type {(() => Promise<void>)[]} */
const queue = [];
let drawing = 0;

/**
 * A picture that a click enlarges.
 * @param {Answer} answer
 * @param {Row} row
 * @param {string} name What it shows.
 */
export function picture(answer, row, name, column = "picture") {
  const svg = drawn(answer, row, column);
  if (!svg) return null;
  const onclick = () => enlarge(svg, name);
  return h("button", { class: "zoom", title: "Enlarge", onclick }, image(svg, name));
}

/**
 * A stored graph without its caption, drawn when it nears the window.
 * @param {Visit} visit
 * @param {string} id
 * @param {Statement} [marked] A condition whose matches in the graph are marked.
 */
export function thumbnail({ collection, signal }, id, marked) {
  const condition = `id = $id${marked ? ` AND ${marked.query}` : ""}`;
  const query = `SELECT picture FROM ${quoted(collection.name)} WHERE ${condition}`;
  return deferred("thumbnail", { query, params: { ...marked?.params, id } }, signal, (answer) => {
    const svg = drawn(answer, answer.rows[0], "picture");
    return svg && image(svg, "", "#drawing");
  });
}

/**
 * Two stored graphs side by side, drawn when they near the window.
 * @param {Visit} visit
 * @param {string} id
 * @param {string} hit
 */
export function pairPicture({ collection, signal }, id, hit) {
  const query = `SIMILAR TO GRAPH $id IN ${quoted(collection.name)} WHERE id = $hit RETURN picture`;
  return deferred("late-pair", { query, params: { id, hit } }, signal, (answer) =>
    picture(answer, answer.rows[0], `${id} beside ${hit}`),
  );
}

/**
 * @param {string} style
 * @param {Statement} statement
 * @param {AbortSignal} signal
 * @param {(answer: Answer) => Child} render
 */
function deferred(style, statement, signal, render) {
  const frame = h("div", { class: `deferred ${style}` });

  async function draw() {
    try {
      fill(frame, render(await read(statement, { signal })) ?? "No longer stored");
    } catch (error) {
      fill(frame, /** @type {Error} */ (error).message);
    }
  }

  const watcher = new IntersectionObserver(
    (sightings) => {
      if (!sightings.some(({ isIntersecting }) => isIntersecting)) return;
      watcher.disconnect();
      queue.push(draw);
      drawQueued();
    },
    { rootMargin: "300px" },
  );
  watcher.observe(frame);
  signal.addEventListener("abort", () => watcher.disconnect());
  return frame;
}

async function drawQueued() {
  if (drawing === DRAWN_AT_ONCE) return;
  drawing += 1;
  for (let draw; (draw = queue.shift());) await draw();
  drawing -= 1;
}

/**
 * Only the server can vouch for a column. Stored text may look like SVG, under any name.
 * @param {Answer} answer
 * @param {Row | undefined} row
 * @param {string} column
 * @returns {string | undefined}
 */
function drawn({ stats }, row, column) {
  return stats.pictures?.includes(column) ? row?.[column] : undefined;
}

/**
 * @param {string} svg
 * @param {string} alt
 */
function image(svg, alt, view = "") {
  const src = `data:image/svg+xml,${encodeURIComponent(svg)}${view}`;
  return h("img", { class: "picture", src, alt });
}

/**
 * @param {string} svg
 * @param {string} name
 */
function enlarge(svg, name) {
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: "enlarged", "aria-label": name, closedby: "any", onclose: () => dialog.remove() },
    h(
      "div",
      { class: "actions" },
      button("Save as SVG", () => save(svg, name, "svg")),
      h("button", { autofocus: true, onclick: () => dialog.close() }, "Close"),
    ),
    h("div", { class: "scrolls", tabindex: 0 }, image(svg, name)),
  );
  document.body.append(dialog);
  dialog.showModal();
}
