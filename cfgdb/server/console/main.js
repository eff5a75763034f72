// Shows the view that the address names.

import { currentAddress, go } from "./address.js";
import { ApiError, read } from "./api.js";
import { describe, SHOW_COLLECTIONS } from "./collection.js";
import { fill, h } from "./dom.js";
import { header } from "./parts/header.js";
import { failure } from "./parts/notices.js";
import { restoreScrolling, trackScrolling } from "./scrolling.js";
import { followTheme } from "./theme.js";
import { collections } from "./views/collections.js";
import { concepts } from "./views/concepts.js";
import { counterfactuals } from "./views/counterfactuals.js";
import { explain } from "./views/explain.js";
import { gallery } from "./views/gallery.js";
import { acceptDrops, load } from "./views/load.js";
import { pairs } from "./views/pairs.js";
import { query } from "./views/query.js";
import { rules } from "./views/rules.js";

const SERVER_VIEWS = new Map(Object.entries({ "": collections, load, query }));
const COLLECTION_VIEWS = new Map(
  Object.entries({ gallery, counterfactuals, explain, pairs, rules, concepts }),
);

const banner = /** @type {HTMLElement} */ (document.querySelector("header"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const address = currentAddress();
  /** @type {Row[]} */
  let listed = [];
  /** @type {Child} */
  let content;
  main.ariaBusy = "true";
  try {
    listed = (await read(SHOW_COLLECTIONS, { signal })).rows;
    content = await render(address, listed, signal);
  } catch (error) {
    content = [
      h("h1", {}, "This view cannot be shown"),
      failure(error, show),
      h("a", { href: "#/" }, "See all collections"),
    ];
  }
  if (signal.aborted) return;

  const focused = document.activeElement?.id;
  fill(banner, header(address, listed));
  fill(main, content);
  main.ariaBusy = "false";
  const title = main.querySelector("h1");
  document.title = [title?.textContent, address.in, "cfgdb"].filter(Boolean).join(" · ");
  // A control that changed the view keeps the focus. Otherwise a keyboard starts from the title.
  title?.setAttribute("tabindex", "-1");
  const control = focused ? document.getElementById(focused) : null;
  (control ?? title)?.focus({ preventScroll: true });
  restoreScrolling(main);
}

/**
 * @param {Address} address
 * @param {Row[]} listed
 * @param {AbortSignal} signal
 * @returns {Promise<Child>}
 */
async function render(address, listed, signal) {
  const open = listed.find(({ name }) => name === address.in);
  const collection = open && (await describe(open, signal));
  const serverView = SERVER_VIEWS.get(address.view);
  if (serverView) return serverView({ address, collection, signal });
  const view = COLLECTION_VIEWS.get(address.view);
  if (view && collection) return view({ address, collection, signal });
  const missing = view ? `collection “${address.in ?? ""}”` : `view “${address.view}”`;
  throw new ApiError({ code: "not_found", message: `This server has no ${missing}.` });
}

followTheme();
trackScrolling();
acceptDrops();
addEventListener("hashchange", show);
// A link to the current address changes no fragment, but should still start its view afresh.
addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement && target.href === location.href) go(currentAddress());
});
show();
