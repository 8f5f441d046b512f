// What several views show.

import { download, get, post } from "./api.js";
import { button, fill, h } from "./dom.js";
import { complain } from "./notices.js";
import { address } from "./settings.js";
import { t } from "./words.js";

const MARKED_AT_ONCE = 200;
const MARKED_CHARACTERS = 400_000; // well under the server's limit on a body

// Cut, not rounded: 0.8499 must not read as 0.85.
const shown = (score) => score.toFixed(4).slice(0, -1);

export const score = (value, duplicate) =>
  h(duplicate ? "span.score.high" : "span.score", { title: t("scoreHint") }, shown(value));

// A long file name is cut, and the line's number never is.
export function place({ source, sheet, line }) {
  if (source === "<added>") return h("span.place", {}, t("addedHere"));
  const where = [source, sheet].filter(Boolean).join(" · ");
  return h("span.place", { title: where }, h("span", {}, sheet ?? source), t("line", String(line)));
}

export function entry(record) {
  const name = record.entry !== record.text && record.entry;
  return (name || record.answer) && h(".entry", {}, name && h("b", {}, name), record.answer);
}

export const tag = (text, kind = "plain") => text && h(`span.tag.${kind}`, {}, text);

export const verdict = (value) => value && tag(t(value === "same" ? "markedSame" : "markedDifferent"), value);

// Texts appear at once. The words that differ light up when the server has cut them.
const unmarked = [];

export function marked(text, other) {
  const element = h("span.text", {}, text);
  if (other && text !== other && unmarked.push({ element, a: text, b: other }) === 1) queueMicrotask(markAll);
  return element;
}

async function markAll() {
  const waiting = unmarked.splice(0);
  while (waiting.length) {
    let size = 0;
    const end = waiting.findIndex(({ a, b }, i) => (size += a.length + b.length) > MARKED_CHARACTERS || i === MARKED_AT_ONCE);
    const part = waiting.splice(0, end < 0 ? waiting.length : Math.max(1, end));
    const cuts = await post("differences", { pairs: part.map(({ a, b }) => ({ a, b })) }).catch(() => []);
    cuts.forEach(([words], i) =>
      fill(part[i].element, words.map(([word, differs]) => (differs ? h("mark", {}, word) : word))),
    );
  }
}

// The address is made again at the click, since the threshold may have moved meanwhile.
export function link(label, changes, attributes = {}) {
  const onclick = (event) => (event.currentTarget.href = address(changes));
  return h("a", { href: address(changes), onclick, ...attributes }, label);
}

export const nextStep = (view) => link(t("nextStep", t(view)), { view }, { class: "button primary" });

export const heading = (view) => h(".heading", {}, h("h2", {}, t(`${view}Title`)), h("p", {}, t(`${view}Help`)));

export const empty = (message, ...more) => h(".empty", {}, h("p", {}, message), more);

export const needsFile = (message) => empty(message, link(t("toFiles"), { view: "files" }, { class: "button primary" }));

// An empty index has no results either, but what it needs is a file.
export async function unlessEmptyIndex(element, signal) {
  return (await get("status", null, signal)).records ? element : needsFile(t("emptyIndex"));
}

export function working(message, stage) {
  const bar = h("progress", stage?.done ? { value: stage.done, max: stage.total } : {});
  return h(".empty.working", { role: "status" }, h("p", {}, message), bar);
}

// `request` gives the arguments of `download` at the click.
export function downloadButton(label, request, attributes = {}) {
  let busy = false;
  const onclick = async () => {
    if (busy) return;
    busy = true;
    fill(control, t("preparing"));
    await download(...request()).catch(complain);
    fill(control, label);
    busy = false;
  };
  const control = button(label, onclick, attributes);
  return control;
}
