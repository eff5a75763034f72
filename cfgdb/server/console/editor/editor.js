// CodeMirror, set up for CFQL.

import { tokenAt, tokens } from "../cfql/tokens.js";
import { h } from "../dom.js";
import * as cm from "../vendor/codemirror.js";
import { completions } from "./completion.js";
import { THEME } from "./theme.js";

const colouring = cm.EditorView.decorations.compute(["doc"], ({ doc }) =>
  cm.Decoration.set(
    tokens(doc.toString())
      .filter(({ kind }) => kind !== "blank")
      .map(({ kind, from, to }) => cm.Decoration.mark({ class: `cfql-${kind}` }).range(from, to)),
  ),
);

export class Editor {
  element = h("div", { class: "editor" });
  #view;

  /**
   * @param {string} text
   * @param {Parameters<typeof completions>[0]} names
   * @param {() => void} run
   */
  constructor(text, names, run) {
    // In a shadow root CodeMirror adopts its styles. In the page it would need inline ones, which
    // the Content-Security-Policy forbids.
    const root = this.element.attachShadow({ mode: "open" });
    this.#view = new cm.EditorView({
      doc: text,
      root,
      parent: root,
      extensions: [
        cm.keymap.of([
          {
            key: "Mod-Enter",
            run: (view) => {
              cm.closeCompletion(view);
              run();
              return true;
            },
          },
          { key: "Tab", run: cm.acceptCompletion },
          ...cm.defaultKeymap,
          ...cm.historyKeymap,
        ]),
        cm.EditorView.contentAttributes.of({ "aria-label": "Statement" }),
        cm.EditorView.lineWrapping,
        cm.EditorView.theme(THEME),
        cm.autocompletion({ override: [completions(names)], icons: false }),
        cm.highlightSpecialChars(),
        cm.history(),
        cm.lineNumbers(),
        cm.placeholder("Type a statement, or choose an example."),
        colouring,
      ],
    });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  set text(insert) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
    this.mark();
  }

  /**
   * Underlines the place of a problem, or with none, clears the mark.
   * @param {Problem} [problem]
   */
  mark(problem) {
    const token = problem && tokenAt(this.text, problem);
    /** @type {cm.Diagnostic[]} */
    const marks = token
      ? [{ from: token.from, to: token.to, severity: "error", message: problem.message }]
      : [];
    this.#view.dispatch(cm.setDiagnostics(this.#view.state, marks));
  }

  focus() {
    this.#view.focus();
  }

  destroy() {
    this.#view.destroy();
  }
}
