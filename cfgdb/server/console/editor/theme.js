// The page's styles do not reach into the editor's shadow root, but its variables do.

const COLOURED = ["keyword", "text", "number", "parameter", "comment"];

export const THEME = {
  "&": { maxHeight: "50vh" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "0.9rem/1.6 var(--mono)" },
  ".cm-content": { minHeight: "9rem", padding: "0.7rem 0", caretColor: "var(--ink)" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "2.2rem", paddingRight: "0.6rem" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-lintRange-error": {
    background: "var(--danger-wash)",
    textDecoration: "underline wavy var(--danger)",
    textUnderlineOffset: "0.25em",
  },
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--edge)",
    borderRadius: "6px",
    boxShadow: "var(--shadow)",
    maxWidth: "min(32rem, 90vw)",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    font: "0.85rem var(--mono)",
    maxHeight: "14rem",
    "& > li": { display: "flex", padding: "0.25rem 0.6rem" },
    "& > li[aria-selected]": { background: "var(--accent-wash)", color: "var(--ink)" },
  },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "700" },
  ".cm-completionDetail": {
    color: "var(--muted)",
    font: "0.75rem var(--sans)",
    marginLeft: "auto",
    paddingLeft: "1.5rem",
  },
  ...Object.fromEntries(COLOURED.map((kind) => [`.cfql-${kind}`, { color: `var(--${kind})` }])),
};
