// Trains a collection's explainer. That is a background job, so the user may leave and come back.

import { cancel, follow, read, start } from "../api.js";
import { quoted, statement } from "../cfql/writing.js";
import { outcomeFields } from "../collection.js";
import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { facts } from "./cards.js";
import { choice, entry } from "./controls.js";
import { failure, notes, progress } from "./notices.js";
import { strip } from "./panel.js";

/**
 * @param {Visit} visit
 * @param {Row | undefined} explainer The one that is in place.
 * @param {(explainer: Row) => void} onTrained
 */
export async function training({ address, collection, signal }, explainer, onTrained) {
  const opening = `TRAIN EXPLAINER ON ${quoted(collection.name)}\n`;
  const fields = outcomeFields(collection).map((name) => [name, name]);
  const submit = h("button", { class: !explainer && "primary" }, "Train the explainer");
  const form = h(
    "form",
    { class: "controls", onsubmit: train },
    choice("To predict", "target", explainer?.target, fields),
    entry("Most epochs", "epochs", "", { type: "number", min: 1, placeholder: "automatic" }),
    submit,
  );
  const title = h("summary", {}, state(explainer));
  const status = h("div", { class: "stack" });
  const element = h("details", { class: "card training", open: !explainer }, title, form, status);

  /** @param {Event} submission */
  function train(submission) {
    submission.preventDefault();
    const chosen = Object.fromEntries(new FormData(form));
    const target = chosen.target === "label" ? "label" : `properties.${chosen.target}`;
    const epochs = chosen.epochs ? Number(chosen.epochs) : undefined;
    const options = `WITH (target = $target${epochs ? ", epochs = $epochs" : ""})`;
    const asked = statement([opening + options], { target, epochs });
    watch(asked, start(asked));
  }

  /**
   * @param {Statement} asked
   * @param {Row | Promise<Row>} starting The job.
   */
  async function watch(asked, starting) {
    submit.disabled = element.open = true;
    try {
      const { id } = await starting;
      const waiting = progress(() => cancel(id).catch((error) => status.append(failure(error))));
      fill(status, strip(asked, address), waiting.element);
      const answer = await follow(id, { signal, onProgress: waiting.update });
      fill(status, strip(asked, address, { answer }), notes(answer.stats.notes), figures(answer));
      fill(title, state(answer.rows[0]));
      submit.className = "";
      onTrained(answer.rows[0]);
    } catch (error) {
      fill(status, strip(asked, address), failure(error));
    }
    submit.disabled = false;
  }

  const jobs = (await read({ query: "SHOW JOBS" }, { signal })).rows;
  const running = jobs.find((job) => job.state === "running" && job.statement.startsWith(opening));
  if (running) watch({ query: running.statement }, running);
  return element;
}

/** @param {Row | undefined} explainer */
function state(explainer) {
  if (!explainer) return "This collection has no explainer yet";
  return `The explainer predicts ${explainer.target}. Train it again…`;
}

/** @param {Answer} answer */
function figures({ rows: [trained] }) {
  return [
    h("p", { class: "muted" }, "A cause is only as good as these figures on held-out graphs."),
    facts([
      ["Accuracy", percent(trained.accuracy)],
      ["Balanced accuracy", percent(trained.balanced_accuracy)],
      ["AUC", trained.auc?.toFixed(3)],
    ]),
  ];
}
