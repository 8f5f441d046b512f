// Groups by size.

import { get } from "./api.js";
import { button, h } from "./dom.js";
import { listing, reportButton } from "./listing.js";
import { addToNotice } from "./notices.js";
import { empty, entry, heading, marked, place, score, unlessEmptyIndex, verdict } from "./parts.js";
import { afterSaving, decisionButton } from "./saving.js";
import { thresholdPanel } from "./threshold.js";
import { percent, t } from "./words.js";

const SHOWN = 6;
const MEMBERS = 200;

const textsOf = (group) => (group ? [group.keep, ...group.duplicates].map((each) => each.text) : []);

export function groups(view) {
  const opened = new Set(); // by the text that they keep
  let [drawn, lastQuery, acted] = [[], "", null];
  const none = (signal) => unlessEmptyIndex(empty(t("noGroups")), signal);
  const list = listing(view, "groups", { card, none, arrange, query: { members: MEMBERS }, tools: reportButton("groups") });
  const panel = thresholdPanel(view, list.reload);

  afterSaving((saved) => {
    const { action, text, instead_of, pairs } = saved?.decision ?? {};
    const formerly = instead_of?.[0] ?? pairs?.[0].a;
    const position = drawn.findIndex((group) => group.keep.text === formerly);
    if (position >= 0) acted = { position, kept: text ?? formerly, out: pairs?.[0].b, before: drawn, told: false };
    if (action === "keep" && opened.has(formerly)) opened.add(text);
    list.reload();
    panel.reload();
  });

  // The group that was acted on stays where it was, even if its new size belongs on another page.
  async function arrange(found, asked, signal) {
    if (JSON.stringify(asked) !== lastQuery) acted = null;
    lastQuery = JSON.stringify(asked);
    if (!acted) return (drawn = found.items);
    if (found.progress && !acted.out && !acted.told) return null; // it still has its old wording
    const holding = async (text) => {
      const holds = (group) => textsOf(group).includes(text);
      const query = { ...asked, contains: text, offset: 0, limit: 100 };
      return found.items.find(holds) ?? (await get("groups", query, signal)).items.find(holds);
    };
    const own = await holding(acted.kept);
    const others = found.items.filter((group) => group !== own);
    if (!found.progress && !acted.told) {
      tellChanges(own, others, acted.out && (await holding(acted.out)));
      acted.told = true;
    }
    return (drawn = own ? others.toSpliced(acted.position, 0, own) : others);
  }

  function tellChanges(own, others, newHome) {
    const [before, after] = [acted.before[acted.position], own].map((group) => new Set(textsOf(group)));
    const stays = (text) => text === acted.out || text === acted.kept || (before.has(text) && after.has(text));
    const resized = (group) => acted.before.some((old) => old.keep.text === group.keep.text && old.size !== group.size);
    const isWhole = before.size < MEMBERS && after.size < MEMBERS;
    if (newHome) addToNotice(t("joinedOther", newHome.keep.text));
    const moved = isWhole ? [...before, ...after].filter((text) => !stays(text)).length : 0;
    if (moved) addToNotice(t("othersMoved", moved));
    else if (!newHome && others.some(resized)) addToNotice(t("othersChanged"));
  }

  function card(group) {
    const shown = opened.has(group.keep.text) ? group.duplicates : group.duplicates.slice(0, SHOWN);
    const rest = group.duplicates.slice(shown.length);
    const unlisted = group.size - 1 - group.duplicates.length;
    const inReport = unlisted > 0 && h(".more", {}, t("restInReport", unlisted));
    const showMore = () => {
      opened.add(group.keep.text);
      members.append(...rest.map((match) => member(group, match)));
      more.replaceWith(inReport || "");
      members.parentElement.focus({ preventScroll: true });
    };
    const more = h(".more", {}, button(t("showMore", rest.length), showMore));
    const kept = h(".wording", {}, h("b.text", {}, group.keep.text), entry(group.keep));
    const members = h(
      "ul",
      {},
      h("li.row.kept", {}, h("span.score", {}, t("keep")), kept, place(group.keep)),
      shown.map((match) => member(group, match)),
    );
    const title = h("h3", {}, t("groupSize", group.size), h("small", {}, t("share", percent(group.share))));
    return h("article.card", {}, title, members, rest.length ? more : inReport);
  }

  return [h(".column", {}, heading("groups"), list.element), panel.element];
}

function member({ keep }, match) {
  const actions = match.text.trim() !== keep.text.trim() && [
    decisionButton(t("keepThis"), { action: "keep", text: match.text, instead_of: [keep.text] }),
    decisionButton(t("takeOut"), { action: "different", pairs: [{ a: keep.text, b: match.text }] }),
  ];
  const wording = h(".wording", {}, marked(match.text, keep.text), verdict(match.verdict), entry(match));
  return h("li.row", {}, score(match.score, true), wording, h(".actions", {}, actions), place(match));
}
