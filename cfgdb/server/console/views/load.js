// Loading a file: choose it, preview it, then follow the job to its report.

import { go, href } from "../address.js";
import { cancel, follow, upload } from "../api.js";
import { button, fill, h } from "../dom.js";
import { saveCsv } from "../download.js";
import { counted } from "../format.js";
import { entry, heading } from "../parts/controls.js";
import { failure, notes, progress } from "../parts/notices.js";
import { table } from "../parts/table.js";

const PREVIEW_BYTES = 64 * 1024;

/** What ends a record, in the formats that can be cut after one. */
const RECORD_ENDS = /** @type {const} */ ([
  [/\.(csv|tsv|tab|smi|smiles|jsonl|ndjson)$/i, "\n"],
  [/\.sdf?$/i, "$$$$"],
]);

/** @type {File | undefined} The one thing that no address can hold. */
let chosen;

/** A file may be dropped anywhere, on any view. */
export function acceptDrops() {
  addEventListener("dragover", (drag) => {
    if (drag.dataTransfer?.types.includes("Files")) drag.preventDefault();
  });
  addEventListener("drop", (drop) => {
    if (!drop.dataTransfer?.files.length) return;
    drop.preventDefault();
    choose(drop.dataTransfer.files[0]);
  });
}

export function dropZone() {
  return h(
    "label",
    { class: "drop" },
    h("input", { type: "file", onchange: ({ target }) => choose(target.files[0]) }),
    h("b", {}, "Drop a file here, or choose one"),
    h("span", {}, "A CSV or Excel table with a SMILES column, an SD file, or a zip of graphs"),
  );
}

/** @param {File} file */
function choose(file) {
  chosen = file;
  go({ view: "load" });
}

/** @param {Visit<Collection | undefined>} visit */
export function load({ address, signal }) {
  const file = chosen;
  chosen = undefined;
  if (address.job) return loading(address.job, signal);
  if (!file)
    return [
      heading("Load a file", "You will see a preview before anything is stored."),
      dropZone(),
    ];
  return [
    heading(
      `Load ${file.name}`,
      "Nothing is stored until you press Load.",
      h("a", { class: "button", href: href({ view: "load" }) }, "Choose another file"),
    ),
    form(file, signal),
  ];
}

/**
 * @param {File} file
 * @param {AbortSignal} leaving
 */
function form(file, leaving) {
  const candidates = h("div", { class: "candidates" });
  const status = h("div", { class: "stack" });
  const element = h(
    "form",
    { class: "stack", onchange: preview, onsubmit: send },
    h(
      "div",
      { class: "card stack" },
      h(
        "div",
        { class: "controls" },
        option("Outcome column", "label"),
        entry("Into the collection", "collection", "", {
          id: "into",
          placeholder: "named after the file",
        }),
        h("button", { class: "primary" }, "Load"),
      ),
      candidates,
      h(
        "details",
        {},
        h("summary", {}, "More options"),
        h(
          "div",
          { class: "controls" },
          option("SMILES column", "smiles"),
          option("Id column", "id"),
          option("Format", "format"),
          option("Sheet", "sheet"),
          option("Decimal mark", "decimal"),
        ),
      ),
    ),
    status,
  );
  const label = /** @type {HTMLInputElement} */ (element.querySelector("#label"));
  let request = new AbortController();

  /**
   * Sends the form, in place of any request that is under way.
   * @param {File | Promise<File>} content
   * @param {Record<string, string>} flags
   * @param {(answer: any) => void} onAnswer
   */
  async function submit(content, flags, onAnswer) {
    request.abort();
    const own = (request = new AbortController());
    const signal = AbortSignal.any([leaving, own.signal]);
    const waiting = progress(() => (own.abort(), fill(status)));
    fill(status, waiting.element);
    const options = /** @type {Row} */ ({ ...Object.fromEntries(new FormData(element)), ...flags });
    try {
      onAnswer(await upload(await content, options, { signal, onProgress: waiting.update }));
    } catch (error) {
      if (signal.aborted) return;
      fill(status, failure(error));
      // One of the other options may be the remedy.
      element.querySelector("details")?.setAttribute("open", "");
    }
  }

  function preview() {
    submit(beginning(file), { dry_run: "true" }, (/** @type {LoadReport} */ report) => {
      const names = [...new Set(report.preview.flatMap((row) => Object.keys(row.properties)))];
      if (!label.value) fill(candidates, offer(report, names));
      for (const chip of candidates.querySelectorAll("button")) {
        chip.ariaPressed = String(chip.textContent === label.value);
      }
      fill(
        status,
        h("h2", {}, "The first records"),
        firstRecords(report, names),
        notes(report.notes),
      );
    });
  }

  /** @type {(report: LoadReport, names: string[]) => Child} */
  function offer({ preview: rows }, names) {
    const lead = rows.some((row) => row.label !== null)
      ? "Or take the outcome from"
      : "Which column is the outcome?";
    const pick = (/** @type {string} */ name) => ((label.value = name), preview());
    return (
      names.length > 0 && [h("span", {}, lead), names.map((name) => button(name, () => pick(name)))]
    );
  }

  /** @param {Event} submission */
  function send(submission) {
    submission.preventDefault();
    submit(file, { background: "true" }, (job) => go({ view: "load", job: job.id }));
  }

  preview();
  return element;
}

/**
 * The server's notes and errors call a read option by its flag.
 * @param {string} title
 * @param {string} name
 */
function option(title, name) {
  return entry(`${title} (--${name})`, name, "", { placeholder: "automatic" });
}

/**
 * As much of a file as a preview needs, if its format can be cut.
 * @param {File} file
 */
async function beginning(file) {
  const end = RECORD_ENDS.find(([suffix]) => suffix.test(file.name))?.[1];
  if (!end || file.size <= PREVIEW_BYTES) return file;
  // Latin-1 has a character for each byte, so a place in this text is a place in the file.
  const head = new TextDecoder("latin1").decode(await file.slice(0, PREVIEW_BYTES).arrayBuffer());
  const cut = head.lastIndexOf(end);
  return cut < 0 ? file : new File([file.slice(0, cut + end.length)], file.name);
}

/**
 * @param {LoadReport} report
 * @param {string[]} properties
 */
function firstRecords({ preview, rejected }, properties) {
  if (!preview.length) return rejections(rejected);
  const own = ["id", "label", "smiles", "node_count"].filter((name) =>
    preview.some((row) => row[name] != null),
  );
  const titles = properties.map((name) => (own.includes(name) ? `properties.${name}` : name));
  const rows = preview.map((row) => ({
    ...row,
    ...Object.fromEntries(properties.map((name, at) => [titles[at], row.properties[name]])),
  }));
  return table({ columns: [...own, ...titles], rows });
}

/**
 * @param {string} job
 * @param {AbortSignal} signal
 */
function loading(job, signal) {
  const waiting = progress(() => cancel(job).catch((error) => element.append(failure(error))));
  const element = h(
    "div",
    { class: "stack" },
    waiting.element,
    notes(["The load goes on if you leave. If you stop it, what it has stored stays."]),
  );
  follow(job, { signal, onProgress: waiting.update }).then(
    (answer) => fill(element, report(answer)),
    (error) => fill(element, failure(error), dropZone()),
  );
  return [
    heading("Load a file", "Every record is either loaded, or listed with the reason why not."),
    element,
  ];
}

/** @param {LoadReport} answer */
function report({ collection, loaded, rejected, notes: remarks }) {
  const gallery = href({ view: "gallery", in: collection });
  return [
    h(
      "div",
      { class: "card line" },
      h("h2", { role: "status" }, `Loaded ${counted(loaded, "graph")} into ${collection}`),
      loaded > 0 && h("a", { class: "button primary", href: gallery }, "Open the gallery"),
    ),
    notes(remarks),
    rejections(rejected),
  ];
}

/** @param {LoadReport["rejected"]} rows */
function rejections(rows) {
  const listed = { columns: ["position", "reason"], rows };
  const title = h("h2", {}, `${counted(rows.length, "record")} rejected`);
  const download = button("CSV", () => saveCsv(listed, "rejected"), "quiet");
  return rows.length > 0 && [h("div", { class: "line" }, title, download), table(listed)];
}
