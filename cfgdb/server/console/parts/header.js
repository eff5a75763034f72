// The bar above every view.

import { go, href } from "../address.js";
import { button, h } from "../dom.js";
import { forgetKey, hasKey } from "../key.js";
import { switchTheme } from "../theme.js";

const TABS = {
  gallery: "Gallery",
  pairs: "Pairs",
  rules: "Rules",
  concepts: "Concepts",
  explain: "Explain",
  query: "CFQL",
};

/**
 * @param {Address} address
 * @param {Row[]} listed The rows of SHOW COLLECTIONS.
 */
export function header(address, listed) {
  const open = listed.find(({ name }) => name === address.in)?.name;
  const tabs = Object.entries(open ? TABS : { "": "Collections", query: TABS.query });
  /** @type {(view: string, title: string) => Child} */
  const tab = (view, title) =>
    h(
      "a",
      { href: href({ view, in: open }), "aria-current": view === address.view && "page" },
      title,
    );

  return [
    h(
      "a",
      { class: "brand", href: href({ view: "" }), "aria-label": "cfgdb: all collections" },
      h("img", { src: "console/icon.svg", alt: "" }),
      "cfgdb",
    ),
    listed.length > 0 && chooser(listed, open, address.view in TABS ? address.view : "gallery"),
    h(
      "nav",
      { "aria-label": "Views" },
      tabs.map(([view, title]) => tab(view, title)),
    ),
    h(
      "div",
      { class: "tools" },
      h("a", { class: "button quiet", href: href({ view: "load" }) }, "Load a file"),
      hasKey() && button("Lock", lock, "quiet"),
      h("button", { class: "quiet theme", title: "Switch light and dark", onclick: switchTheme }),
    ),
  ];
}

/**
 * @param {Row[]} listed
 * @param {string | undefined} open
 * @param {string} view
 */
function chooser(listed, open, view) {
  return h(
    "select",
    {
      id: "collection",
      "aria-label": "Collection",
      onchange: ({ target }) => go({ view, in: target.value }),
    },
    !open && h("option", { disabled: true, selected: true }, "Collection…"),
    listed.map(({ name }) => h("option", { value: name, selected: name === open }, name)),
  );
}

function lock() {
  forgetKey();
  location.reload();
}
