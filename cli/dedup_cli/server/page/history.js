// Every decision, the latest first.

import { h } from "./dom.js";
import { listing } from "./listing.js";
import { empty, heading, tag } from "./parts.js";
import { decisionButton, describe } from "./saving.js";
import { language, t } from "./words.js";

export function history(view) {
  const list = listing(view, "history", { card, none: () => empty(t("noHistory")), filtered: false });
  return h(".column.steps", {}, heading("history"), list.element);
}

export function undoButton(label, step, attributes) {
  const long = step.action === "teach" || step.count > 1;
  return decisionButton(label, { action: "undo", step: step.id }, attributes, { long });
}

function card(step) {
  const time = step.time && new Date(step.time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  const wording = h(".wording", {}, h("span.text", {}, describe(step)), step.lapsed && h(".entry", {}, tag(t("lapsed"), "doubt"), t("lapsedWhy")));
  return h("article.row", {}, wording, h("time.place", {}, time), undoButton(t("undo"), step));
}
