// Groups by size.

import { BATCH, get, judge, post, unjudge } from "./api.js";
import { button, h } from "./dom.js";
import { listing } from "./listing.js";
import { complain, entry, inform, marked, place, score, verdict } from "./parts.js";
import { thresholdPanel } from "./threshold.js";
import { t } from "./words.js";

const MEMBERS = 6;

export function groups(view) {
  const list = listing(view, "groups", { card, total: "totalGroups", none: "noGroups", query: { members: MEMBERS } });
  const panel = thresholdPanel(view, list.reload);
  const refresh = () => (list.reload(), panel.reload());

  async function takeOut(group, match) {
    const pairs = [{ a: group.keep.text, b: match.text }];
    await judge(pairs, "different");
    const undo = () => (match.verdict ? judge(pairs, match.verdict) : unjudge(pairs)).then(refresh);
    inform(t("takenOut", match.text), { label: t("undo"), run: undo });
    refresh();
  }

  async function keep(text, other) {
    await post("keep", { text, instead_of: [other] });
    inform(t("chosen", text), { label: t("undo"), run: () => keep(other, text) });
    refresh();
  }

  function member(group, match) {
    const actions = match.text.trim() !== group.keep.text.trim() && [
      button(t("keepThis"), () => keep(match.text, group.keep.text).catch(complain)),
      button(t("takeOut"), () => takeOut(group, match).catch(complain)),
    ];
    const wording = h(".wording", {}, marked(match.text, group.keep.text), verdict(match.verdict), entry(match));
    return h("li.row", {}, score(match.score, true), wording, h(".actions", {}, actions), place(match));
  }

  function card(group, query) {
    const hidden = group.size - 1 - group.duplicates.length;
    const showMore = async () => {
      const { items } = await get("groups", { ...query, members: BATCH });
      if (items[0]?.keep.id === group.keep.id) element.replaceWith(card(items[0], null));
      else refresh();
    };
    const share = t("share", `${(100 * group.share).toPrecision(2)}%`);
    const kept = h(".wording", {}, h("b.text", {}, group.keep.text), entry(group.keep));
    const element = h(
      "article.card",
      {},
      h("h3", {}, t("groupSize", group.size), h("small", {}, share)),
      h(
        "ul",
        {},
        h("li.row.kept", {}, h("span.score", {}, t("keep")), kept, place(group.keep)),
        group.duplicates.map((match) => member(group, match)),
      ),
      hidden > 0 &&
        h(".more", {}, query ? button(t("showMore", hidden), () => showMore().catch(complain)) : t("restInReport", hidden)),
    );
    return element;
  }

  return [list.element, panel.element];
}
