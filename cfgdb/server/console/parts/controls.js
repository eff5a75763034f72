// Forms that edit the address. Each control is named for the setting that it holds.

import { go } from "../address.js";
import { read } from "../api.js";
import { quoted } from "../cfql/writing.js";
import { outcomeFields } from "../collection.js";
import { button, h } from "../dom.js";
import { written } from "../format.js";

/**
 * A choice applies at once, and typed text on Enter. Either returns to the first page.
 * @param {Address} address
 * @param {Child[]} inputs
 */
export function controls(address, ...inputs) {
  const form = h(
    "form",
    { class: "controls", onsubmit: apply },
    inputs,
    h("button", { id: "apply" }, "Apply"),
  );
  form.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) form.requestSubmit();
  });

  /** @param {Event} submission */
  function apply(submission) {
    submission.preventDefault();
    const settings = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
    // A gap or a wanted outcome means nothing for another field.
    const isOtherField = settings.on && settings.on !== form.dataset.on;
    const stale = isOtherField ? { by: undefined, outcome: undefined } : {};
    go({ ...address, ...settings, ...stale, page: undefined });
  }

  form.dataset.on = String(new FormData(form).get("on"));
  return form;
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string | undefined} value
 * @param {Record<string, string | number>} [attributes]
 */
export function entry(label, name, value, attributes) {
  const usual = { id: name, name, value, autocomplete: "off", spellcheck: "false" };
  return h("label", { class: `for-${name}` }, label, h("input", { ...usual, ...attributes }));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string | undefined} chosen
 * @param {string[][]} options Each is a value and its title.
 */
export function choice(label, name, chosen, options) {
  const items = options.map(([value, title]) =>
    h("option", { value, selected: value === chosen }, title),
  );
  return h("label", {}, label, h("select", { id: name, name }, items));
}

/**
 * @param {Collection} collection
 * @returns {string[][]} The options of a choice among the labels.
 */
export function labelOptions({ classes }) {
  return classes.map(({ label }) => [JSON.stringify(label), written(label)]);
}

/** @param {Visit} visit */
export function conditionEntry({ address }) {
  return entry("Condition", "where", address.where, { placeholder: "node_count < 30" });
}

/**
 * Which outcome must differ and by how much, with the controls that choose these.
 * @param {Visit} visit
 */
export function outcomeChoice({ address, collection }) {
  const fields = outcomeFields(collection);
  const field = address.on ?? fields[0];
  const gap = address.by ? Number(address.by) : undefined;
  const { label, properties = {} } = collection.sample ?? {};
  const isQuantity =
    field === "label"
      ? typeof label === "number" && !collection.classes.length
      : typeof properties[field] !== "string";
  const amount = { type: "number", min: 0, step: "any", placeholder: "any" };
  return {
    field,
    gap,
    fieldControl: choice(
      "Differs in",
      "on",
      field,
      fields.map((name) => [name, name]),
    ),
    gapControl: (isQuantity || gap !== undefined) && entry("By at least", "by", address.by, amount),
  };
}

/**
 * Opens a view on a stored graph, or else on a molecule that is not stored.
 * @param {Visit} visit
 * @param {string} view
 * @param {string} action
 */
export function finder({ collection, signal }, view, action) {
  const { name, molecules } = collection;
  const placeholder = molecules ? "Paste a SMILES or an id" : "A graph’s id";
  const input = h("input", {
    placeholder,
    "aria-label": placeholder,
    required: true,
    spellcheck: "false",
  });

  /** @param {Event} submission */
  async function onsubmit(submission) {
    submission.preventDefault();
    const id = input.value.trim();
    const lookup = { query: `SELECT id FROM ${quoted(name)} WHERE id = $id`, params: { id } };
    // If the lookup fails, so will the view, which says why.
    const stored = await read(lookup, { signal }).catch(() => undefined);
    if (signal.aborted) return;
    go({ view, in: name, [molecules && !stored?.rows.length ? "smiles" : "id"]: id });
  }

  const submit = h("button", { class: "primary" }, action);
  return h("form", { class: "finder", role: "search", onsubmit }, input, submit);
}

/**
 * @param {string} title
 * @param {string} lead
 * @param {Child} [beside]
 */
export function heading(title, lead, beside) {
  const words = h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, lead));
  return h("div", { class: "heading" }, words, beside);
}

/**
 * Asks for twice as many rows, if the limit was reached.
 * @param {Address} address
 * @param {Answer} answer
 * @param {number} limit
 */
export function more(address, { rows }, limit) {
  const extend = () => go({ ...address, limit: String(2 * limit) }, scrollY);
  return rows.length === limit && h("p", { class: "pager" }, button("Show more", extend));
}
