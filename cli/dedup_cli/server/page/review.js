// The review queue: least certain first, one key for each pair.

import { BATCH, follow, get } from "./api.js";
import { canUndo, decide, forgetUnsure, isUnsure, undo } from "./decisions.js";
import { button, fill, h, textBox } from "./dom.js";
import { complain, empty, entry, inform, loader, marked, place, score, working } from "./parts.js";
import { address, settings } from "./settings.js";
import { thresholdPanel } from "./threshold.js";
import { t } from "./words.js";

const KEYS = { same: "S", different: "D", unsure: "U", undo: "Z" };
const AT_HAND = 200;

export function review(view) {
  const filter = { contains: "", least: 0 };
  const query = () => ({ ...filter, kind: settings().kind, threshold: settings().threshold });
  const [body, count] = [h("section"), h("span.count")];
  let queue = { pairs: [], left: 0, skipped: 0 };

  // Those marked unsure stay at the front of the server's queue, so it reads past them.
  async function collect(most, signal) {
    const found = { pairs: [], left: 0, skipped: 0 };
    for (let offset = 0; found.pairs.length < most; offset += BATCH) {
      const { items, total } = await get("queue", { ...query(), offset, limit: BATCH }, signal);
      found.pairs.push(...items.filter((pair) => !isUnsure(pair)));
      found.skipped += items.filter(isUnsure).length;
      found.left = total - found.skipped;
      if (offset + BATCH >= total) break;
    }
    return found;
  }

  // Once it has pairs it stops following: a pair must not change under the reviewer's finger.
  const reload = loader(body, view, async (signal) => {
    queue = { pairs: [], left: 0, skipped: 0 };
    await follow("queue", { ...query(), limit: 0 }, signal, (page) => {
      if (page.total) page.progress = null;
      if (page.progress) fill(body, working(page));
    });
    queue = await collect(AT_HAND, signal);
    draw();
  });

  // One after another, so that quick keys each meet their own pair.
  let turn = Promise.resolve();
  const inTurn = (action) => (turn = turn.then(action).catch(complain));

  const act = (name) =>
    inTurn(async () => {
      if (name === "undo") {
        const pairs = await undo();
        if (pairs.length !== 1 || !queue.pairs.length) return reload();
        queue.pairs.unshift(...pairs);
        queue.left += 1;
      } else if (queue.pairs.length) {
        const decided = queue;
        await decide(decided.pairs.slice(0, 1), name);
        decided.pairs.shift();
        decided.left -= 1;
      }
      return queue.pairs.length ? draw() : reload();
    });

  const acceptAll = () =>
    inTurn(async () => {
      const { pairs } = await collect(Infinity, view);
      if (!confirm(t("confirmAll", pairs.length))) return;
      await decide(pairs, "same");
      inform(t("accepted", pairs.length), { label: t("undo"), run: () => act("undo") });
      await reload();
    });

  function draw() {
    const [pair, ...next] = queue.pairs;
    const filtered = filter.contains || filter.least > 0;
    const key = (name) =>
      button([t(name), h("kbd", {}, KEYS[name])], () => act(name), {
        class: name,
        disabled: name === "undo" && !canUndo(),
      });
    fill(count, t("left", queue.left), pair && filtered && button(t("acceptAll", queue.left), acceptAll));
    if (!pair) {
      const again = queue.skipped > 0 && button(t("showSkipped", queue.skipped), () => (forgetUnsure(), reload()));
      return fill(body, empty(t(filtered ? "noneFiltered" : "allReviewed"), h(".keys", {}, again, key("undo"))));
    }
    const duplicate = (each) => each.score >= settings().threshold;
    const side = (own, other) => h(".side", {}, marked(own.text, other.text), entry(own), place(own));
    const line = (each) =>
      h("li.row", {}, score(each.score, duplicate(each)), marked(each.a.text, each.b.text), marked(each.b.text, each.a.text));
    fill(
      body,
      h(
        "article.card.judging",
        {},
        h("h3", {}, t("question"), score(pair.score, duplicate(pair))),
        h(".sides", {}, side(pair.a, pair.b), side(pair.b, pair.a)),
        h(".keys", {}, Object.keys(KEYS).map(key)),
      ),
      next.length > 0 && [h("h2", {}, t("upNext")), h("ul.card.upcoming", {}, next.slice(0, 8).map(line))],
    );
  }

  function pressed(event) {
    // By the key's place too, since an input method hides its letter.
    const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
    const name = Object.keys(KEYS).find((each) => KEYS[each] === letter);
    const typing = event.target.matches("input:not([type=range])");
    if (name && !typing && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) act(name);
  }

  const narrow = (changes) => (Object.assign(filter, changes), reload());
  const kinds = ["groups", "conflicts"].map((kind) =>
    h("a", { href: address({ kind }), "aria-current": kind === settings().kind && "page" }, t(kind)),
  );
  const onchange = (event) => narrow({ least: Number(event.target.value) });
  const tools = h(
    ".tools",
    {},
    h("nav.switch", {}, kinds),
    textBox(t("filter"), "", (contains) => narrow({ contains })),
    h("label", {}, t("leastScore"), h("input", { type: "number", min: 0, max: 1, step: 0.01, onchange })),
    count,
  );
  addEventListener("keydown", pressed, { signal: view });
  fill(body, working());
  reload();
  const column = h(".column", {}, tools, body);
  return settings().kind === "groups" ? [column, thresholdPanel(view, reload).element] : column;
}
