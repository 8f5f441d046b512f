// Search as you type.

import { post } from "./api.js";
import { fill, h, textBox } from "./dom.js";
import { empty, entry, loader, marked, place, score, verdict } from "./parts.js";
import { settings } from "./settings.js";
import { t } from "./words.js";

let text = "";

export function search(view) {
  const results = h("section", { "aria-live": "polite" });
  const reload = loader(results, view, async (signal) => {
    if (!text) return fill(results, empty(t("askHint")));
    const { query, matches } = await post("query", { text, threshold: settings().threshold }, signal);
    if (!matches.length) return fill(results, empty(t("emptyIndex")));
    const asked = matches[0].duplicate;
    fill(
      results,
      h(asked ? "h2.found" : "h2", {}, t(asked ? "askedBefore" : "notAsked")),
      h("ul.card", {}, matches.map((match) => row(match, query))),
    );
  });
  const box = textBox(t("ask"), text, (typed) => ((text = typed), reload()));
  reload();
  queueMicrotask(() => box.focus());
  return h(".column.search", {}, box, results);
}

function row(match, query) {
  const contrast = match.contrast && h("span.tag", {}, match.contrast);
  const wording = h(".wording", {}, marked(match.text, query), verdict(match.verdict), contrast, entry(match));
  return h("li.row", {}, score(match.score, match.duplicate), wording, place(match));
}
