// Each entry of the browser's history remembers how far down its view was read.

export function trackScrolling() {
  history.scrollRestoration = "manual";
  addEventListener("scrollend", () => history.replaceState({ top: scrollY }, ""));
}

/**
 * The view's results are still to come, so room is held for them.
 * @param {HTMLElement} main
 */
export function restoreScrolling(main) {
  const top = history.state?.top ?? 0;
  main.style.minHeight = top ? `${top + innerHeight - main.offsetTop}px` : "";
  scrollTo(0, top);
}
