// The parts of CodeMirror that the console uses. `npm run bundle` makes one file of them.

export { acceptCompletion, autocompletion, closeCompletion } from "@codemirror/autocomplete";
export { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
export { setDiagnostics } from "@codemirror/lint";
export {
  Decoration,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";

/** @typedef {import("@codemirror/autocomplete").CompletionSource} CompletionSource */
/** @typedef {import("@codemirror/lint").Diagnostic} Diagnostic */
