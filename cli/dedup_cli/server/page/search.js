// Search as you type.

import { post } from "./api.js";
import { fill, h, textBox } from "./dom.js";
import { loader } from "./notices.js";
import { empty, entry, marked, needsFile, place, score, tag, unlessEmptyIndex, verdict } from "./parts.js";
import { remember, settings } from "./settings.js";
import { thresholdControl } from "./threshold.js";
import { t } from "./words.js";

export function search(view) {
  const results = h("section", { "aria-live": "polite" });
  const reload = loader(view, async (signal) => {
    const { contains: text, threshold } = settings();
    if (!text) return fill(results, await unlessEmptyIndex(empty(t("askHint")), signal));
    const { query, matches } = await post("query", { text, threshold }, { signal });
    if (!matches.length) return fill(results, needsFile(t("emptyIndex")));
    const asked = matches.some((match) => match.duplicate);
    fill(
      results,
      h(asked ? "h2.minor.found" : "h2.minor", {}, t(asked ? "askedBefore" : "notAsked")),
      h("ul.card", {}, matches.map((match) => row(match, query))),
    );
  });
  const box = textBox(t("ask"), settings().contains, (contains) => (remember({ contains }), reload()));
  reload();
  queueMicrotask(() => box.focus());
  return h(".column.search", {}, box, thresholdControl(reload), results);
}

function row(match, query) {
  const tags = [verdict(match.verdict), tag(match.contrast), tag(match.scope)];
  const wording = h(".wording", {}, marked(match.text, query), tags, entry(match));
  return h("li.row", {}, score(match.score, match.duplicate), wording, place(match));
}
