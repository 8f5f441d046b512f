// A filtered list of cards, one page at a time.

import { follow } from "./api.js";
import { button, fill, h, textBox } from "./dom.js";
import { loader } from "./notices.js";
import { downloadButton, empty, working } from "./parts.js";
import { afterSaving, showing } from "./saving.js";
import { remember, settings } from "./settings.js";
import { t } from "./words.js";

const SIZE = 20;

const updatingBar = () => h("progress.updating", { "aria-label": t("updating") });

// `card` makes an item's element, and `none` what an empty list shows. `arrange` may change a
// page's items before they are drawn. If it returns none, the old cards stay and take no decision.
export function listing(view, path, { card, none, query = {}, tools = [], filtered = true, arrange }) {
  const [count, progress, items, pager] = [h("span.count"), h(""), h("section.cards"), h("nav.pager")];
  let cards = new Map(); // by their content
  const turnTo = (page) => (remember({ page }), scrollTo(0, 0), reload());

  const reload = loader(view, (signal) => {
    const { threshold, contains, page } = settings();
    const asked = { ...query, ...(filtered && { threshold, contains }), offset: (page - 1) * SIZE, limit: SIZE };
    showing(null);
    return follow(path, asked, signal, async (found) => {
      const pages = Math.ceil(found.total / SIZE);
      if (pages && page > pages && !found.progress) return turnTo(pages), true;
      const shown = arrange ? await arrange(found, asked, signal) : found.items;
      if (!shown) return fill(progress, updatingBar());
      const nothing = !found.total && !found.progress && (contains ? empty(t("noneFiltered")) : await none(signal));
      const updating = shown.length ? updatingBar() : working(t(`${path}Loading`), found.progress);
      fill(progress, found.progress && updating, nothing);
      fill(count, found.total > 0 && t(`${path}Total`, found.total));
      draw(shown);
      const position = `${page}/${pages}`;
      if (pager.dataset.position !== position) fill(pager, pages > 1 && pageTurner(page, pages, turnTo));
      pager.dataset.position = position;
      showing(found.version);
    });
  });

  // Cards that have not changed stay as they are, with what is typed in them.
  function draw(shown) {
    const focused = [...items.children].findIndex((each) => each.contains(document.activeElement));
    const keyed = shown.map((item) => [JSON.stringify(item), item]);
    cards = new Map(keyed.map(([key, item]) => [key, cards.get(key) ?? card(item)]));
    const wanted = [...cards.values()];
    [...items.children].filter((each) => !wanted.includes(each)).forEach((each) => each.remove());
    wanted.forEach((each, i) => {
      each.tabIndex = -1;
      if (items.children[i] !== each) items.insertBefore(each, items.children[i] ?? null);
    });
    if (focused >= 0 && !items.contains(document.activeElement)) {
      (wanted[focused] ?? wanted.at(-1))?.focus({ preventScroll: true });
    }
  }

  const filter = filtered && textBox(t("filter"), settings().contains, (contains) => (remember({ contains }), reload()));
  fill(progress, working(t(`${path}Loading`)));
  afterSaving(reload);
  reload();
  return { reload, element: [h(".tools", {}, filter, count, tools), progress, items, pager] };
}

export function reportButton(kind) {
  return downloadButton(t("report"), () => {
    const { threshold, contains } = settings();
    return ["report", { kind, threshold, contains }, t(`${kind}File`)];
  });
}

function pageTurner(page, pages, turnTo) {
  const onchange = (event) => turnTo(Math.min(pages, Math.max(1, parseInt(event.target.value) || 1)));
  return [
    button(t("previous"), () => turnTo(page - 1), { disabled: page === 1 }),
    h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": t("pageNumber"), onchange }),
    t("pageOf", pages),
    button(t("next"), () => turnTo(page + 1), { disabled: page === pages }),
  ];
}
