// Pairs of entries that ask the same thing.

import { h } from "./dom.js";
import { listing } from "./listing.js";
import { entry, marked, place, score, verdict } from "./parts.js";
import { address } from "./settings.js";
import { t } from "./words.js";

export function conflicts(view) {
  const tools = [h("a.button", { href: address({ view: "review", kind: "conflicts" }) }, t("reviewConflicts"))];
  return listing(view, "conflicts", { card, tools, total: "totalConflicts", none: "noConflicts" }).element;
}

function card(conflict) {
  const [closest] = conflict.pairs;
  const side = (own, other) =>
    h("li.row", {}, h(".wording", {}, marked(own.text, other.text), entry(own)), place(own));
  return h(
    "article.card",
    {},
    h("h3", {}, score(conflict.score, true), h("small", {}, t("pairs", conflict.pairs.length)), verdict(closest.verdict)),
    h("ul", {}, side(closest.a, closest.b), side(closest.b, closest.a)),
  );
}
