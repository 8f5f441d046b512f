// What several views show.

import { batches, post } from "./api.js";
import { button, fill, h } from "./dom.js";
import { t } from "./words.js";

// Cut, not rounded: 0.8499 must not read as 0.85.
const shown = (score) => score.toFixed(4).slice(0, -1);

export const score = (value, duplicate) => h(duplicate ? "span.score.high" : "span.score", {}, shown(value));

export function place(record) {
  const where = [record.source, record.sheet, record.line].filter(Boolean).join(":");
  return h("span.place", { title: where }, where);
}

export function entry(record) {
  const name = record.entry !== record.text && record.entry;
  return (name || record.answer) && h(".entry", {}, name && h("b", {}, name), record.answer);
}

export function verdict(value) {
  return value && h(`span.tag.${value}`, {}, t(value === "same" ? "markedSame" : "markedDifferent"));
}

// Texts appear at once. The words that differ light up when the server has cut them.
let unmarked = [];

export function marked(text, other) {
  const element = h("span.text", {}, text);
  if (text !== other && unmarked.push({ element, a: text, b: other }) === 1) queueMicrotask(markAll);
  return element;
}

async function markAll() {
  for (const part of batches(unmarked.splice(0))) {
    const cuts = await post("differences", { pairs: part.map(({ a, b }) => ({ a, b })) }).catch(() => []);
    cuts.forEach(([words], i) =>
      fill(part[i].element, words.map(([word, differs]) => (differs ? h("mark", {}, word) : word))),
    );
  }
}

export const empty = (message, ...more) => h(".empty", {}, h("p", {}, message), more);

export function working(page) {
  const step = page?.progress;
  const bar = h("progress", step?.done ? { value: step.done, max: step.total } : {});
  if (page?.total) return step && h(".updating", { role: "status" }, t("updating"), bar);
  return (!page || step) && h(".empty", { role: "status" }, h("p", {}, t("loading")), bar);
}

function notify(message, action) {
  const notice = document.querySelector("#notice");
  const clear = () => notice.contains(text) && fill(notice);
  const text = h("span", {}, message);
  const act = () => (clear(), action.run().catch(complain));
  fill(notice, text, action && button(action.label, act), button("×", clear, { "aria-label": t("close") }));
  notice.className = "";
  return clear;
}

export function inform(message, action) {
  setTimeout(notify(message, action), 10_000);
}

export function complain(error) {
  notify(error.message);
  document.querySelector("#notice").className = "error";
}

// Makes a loader for one part of a view. Loading again abandons the load before it.
export function loader(element, view, load) {
  let current;
  return async function reload() {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([view, current.signal]);
    try {
      await load(signal);
    } catch (error) {
      if (signal.aborted) return;
      fill(element, h(".empty.error", { role: "alert" }, h("p", {}, error.message), button(t("retry"), reload)));
    }
  };
}
