// Builds elements. Text is only ever appended as text; the page's policy forbids parsing it as HTML.

/**
 * An attribute that is a function listens to its event, and one that is false or missing is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...flattened(children));
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flattened(child) {
  if (Array.isArray(child)) return child.flatMap(flattened);
  return child ? [child] : [];
}

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [style]
 */
export function button(label, onclick, style) {
  return h("button", { type: "button", class: style, onclick }, label);
}
