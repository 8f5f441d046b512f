// The review queue: least certain first, one key for each pair.

import { follow, get } from "./api.js";
import { button, fill, h, textBox } from "./dom.js";
import { complain, loader } from "./notices.js";
import { empty, entry, heading, link, marked, place, score, unlessEmptyIndex, working } from "./parts.js";
import { afterSaving, counts, describe, save, showing } from "./saving.js";
import { remember, settings } from "./settings.js";
import { thresholdControl, thresholdPanel } from "./threshold.js";
import { t } from "./words.js";

const KEYS = { same: "S", different: "D", unsure: "U", undo: "Z" };
const LEAST = [0.8, 0.85, 0.9, 0.95, 0.98];
const AT_HAND = 200;

function query() {
  const { kind, threshold, contains, least, unsure } = settings();
  return { kind, threshold, contains, least, unsure };
}

export function review(view) {
  const [body, count] = [h("section"), h("span.count")];
  const decided = new Map(); // by step, so that an undone pair comes back first
  let queue = { pairs: [], left: 0, doubted: 0 };
  let latest; // the last step of the history, if this view could have made it

  async function latestStep(signal) {
    const { items: [step], version } = await get("history", { limit: 1 }, signal);
    return { step: step?.action in KEYS ? step : null, version };
  }

  // Once it has pairs it stops following: a pair must not change under the reviewer's finger.
  const reload = loader(view, async (signal) => {
    showing(null);
    const { items, total, version } = await follow("queue", { ...query(), limit: AT_HAND }, signal, (page) => {
      if (!page.total && page.progress) fill(body, working(t("groupsLoading"), page.progress));
      return page.total > 0;
    });
    const doubted = await get("queue", { ...query(), unsure: true, limit: 0 }, signal);
    const last = await latestStep(signal);
    const isNarrow = query().contains || query().least || query().unsure;
    const nothing = !total && (await unlessEmptyIndex(empty(t(isNarrow ? "noneFiltered" : "allReviewed")), signal));
    if (last.version !== version) return reload();
    queue = { pairs: items, left: total, doubted: doubted.total, nothing };
    latest = last.step;
    draw(version);
  });

  const afterUndo = loader(view, async (signal) => {
    const last = await latestStep(signal);
    latest = last.step;
    return last.version === queue.version ? draw(last.version) : reload();
  });

  // A save that went through proves that nothing else has changed, so the pairs at hand still hold.
  afterSaving((saved) => {
    const { step, version, decision } = saved ?? {};
    const pair = decided.get(step?.id);
    decided.delete(step?.id);
    const doubts = step?.action === "unsure" ? 1 : 0;
    if (query().unsure || !saved) return decided.clear(), reload();
    if (decision.action === "undo" && pair) {
      queue = { pairs: [pair, ...queue.pairs], left: queue.left + 1, doubted: queue.doubted - doubts, version };
      return afterUndo();
    }
    const [first, ...rest] = queue.pairs;
    if (decision.pairs?.[0].a !== first?.a.text || decision.pairs?.[0].b !== first?.b.text || !rest.length) return reload();
    decided.set(step.id, first);
    queue = { pairs: rest, left: queue.left - 1, doubted: queue.doubted + doubts };
    latest = step;
    draw(version);
  });

  function act(name, event) {
    const [pair] = queue.pairs;
    if (!counts(event)) return;
    if (name === "undo") return latest && save({ action: "undo", step: latest.id }, { long: latest.count > 1 });
    if (pair && !(name === "unsure" && query().unsure)) save({ action: name, pairs: [{ a: pair.a.text, b: pair.b.text }] });
  }

  async function acceptAll(event) {
    if (!counts(event)) return;
    const [asked, seen] = [query(), queue.version];
    showing(null);
    // The verdicts so far may have changed the list, so the question gives its size as it is now.
    const now = await follow("queue", { ...asked, limit: 0 }, view, () => {}).catch((error) => view.aborted || complain(error));
    if (now?.total && confirm(t("confirmAll", now.total))) save({ action: "accept", ...asked, count: now.total, seen });
    else if (!view.aborted) reload();
  }

  function draw(version) {
    const [pair, ...next] = queue.pairs;
    const { contains, least, unsure, threshold } = query();
    const focused = body.contains(document.activeElement) && document.activeElement.className;
    const key = (name) =>
      button([t(name), h("kbd", {}, KEYS[name])], (event) => act(name, event), {
        class: name,
        "data-decides": true,
        disabled: name === "undo" ? !latest : name === "unsure" && unsure,
        title: name === "undo" && latest && describe(latest),
      });
    const side = (own, other) => h(".side", {}, marked(own.text, other.text), entry(own), place(own));
    const line = ({ a, b, score: value }) =>
      h("li.row", {}, score(value, value >= threshold), marked(a.text, b.text), marked(b.text, a.text));
    const accept = pair && (contains || least > 0) && button(t("acceptAll", queue.left), acceptAll, { "data-decides": true });
    const otherList = (unsure || queue.doubted > 0) && link(unsure ? t("backToQueue") : t("showUnsure", queue.doubted), { unsure: !unsure }, { class: "link" });
    fill(count, h("span", {}, t("left", queue.left)), accept, otherList);
    if (!pair) fill(body, queue.nothing, latest && h(".keys.centred", {}, key("undo")));
    else {
      const card = h(
        "article.card.judging",
        {},
        h("h3", {}, t("question"), score(pair.score, pair.score >= threshold)),
        h(".sides", {}, side(pair.a, pair.b), side(pair.b, pair.a)),
        h(".keys", {}, Object.keys(KEYS).map(key)),
      );
      fill(body, card, next.length > 0 && [h("h2.minor", {}, t("upNext")), h("ul.card.upcoming", {}, next.slice(0, 8).map(line))]);
    }
    if (focused) body.getElementsByClassName(focused)[0]?.focus({ preventScroll: true });
    showing((queue.version = version));
  }

  function pressed(event) {
    // By the key's place too, since an input method hides its letter.
    const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
    const name = Object.keys(KEYS).find((each) => KEYS[each] === letter);
    const typing = event.target.matches("input:not([type=range])");
    if (name && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) act(name, event);
  }

  const restart = () => (decided.clear(), reload());
  const isOfGroups = settings().kind === "groups";
  const filters = tools((changes) => (remember(changes), restart()));
  addEventListener("keydown", pressed, { signal: view });
  fill(body, working(t("groupsLoading")));
  reload();
  const column = h(".column", {}, heading("review"), h(".tools", {}, filters, !isOfGroups && thresholdControl(restart), count), body);
  return [column, isOfGroups && thresholdPanel(view, restart).element];
}

function tools(narrow) {
  const { kind: current, contains, least } = settings();
  const kinds = ["groups", "conflicts"].map((kind) => link(t(kind), { kind }, { "aria-current": kind === current && "page" }));
  const option = (value) => h("option", { value, selected: value === least }, value ? value.toFixed(2) : t("anyScore"));
  const onchange = (event) => narrow({ least: Number(event.target.value) });
  return [
    h("nav.switch", {}, kinds),
    textBox(t("filter"), contains, (typed) => narrow({ contains: typed })),
    h("label", {}, t("leastScore"), h("select", { onchange }, [...new Set([0, ...LEAST, least])].sort().map(option))),
  ];
}
