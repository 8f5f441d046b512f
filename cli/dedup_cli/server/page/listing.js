// A filtered list, one page at a time.

import { follow } from "./api.js";
import { button, fill, h, textBox } from "./dom.js";
import { empty, loader, working } from "./parts.js";
import { remember, settings } from "./settings.js";
import { t } from "./words.js";

const SIZE = 20;

// `card` makes an item's element, given the item and the query that fetches it alone.
export function listing(view, path, { card, total, none, query = {}, tools = [] }) {
  let contains = "";
  const [count, progress, items, pager] = [h("span.count"), h(""), h("section"), h("nav.pager")];
  const turnTo = (page) => (remember({ page }), scrollTo(0, 0), reload());
  const reload = loader(items, view, (signal) => {
    const { threshold, page } = settings();
    const asked = { ...query, threshold, contains, offset: (page - 1) * SIZE, limit: SIZE };
    let drawn;
    return follow(path, asked, signal, (found) => {
      const pages = Math.ceil(found.total / SIZE);
      if (pages && page > pages) return turnTo(pages);
      fill(progress, working(found));
      fill(count, found.total > 0 && t(total, found.total));
      // While a search runs, the same items come again and again. Drawing them would lose focus.
      const content = JSON.stringify([found.items, found.total || Boolean(found.progress)]);
      if (content === drawn) return;
      drawn = content;
      const cards = found.items.map((item, i) => card(item, { ...asked, offset: asked.offset + i, limit: 1 }));
      fill(items, cards, !found.total && !found.progress && empty(t(contains ? "noneFiltered" : none)));
      fill(pager, pages > 1 && pageTurner(page, pages, turnTo));
    });
  });
  const filter = textBox(t("filter"), "", (typed) => ((contains = typed), turnTo(1)));
  fill(progress, working());
  reload();
  return { reload, element: h(".column", {}, h(".tools", {}, filter, count, tools), progress, items, pager) };
}

function pageTurner(page, pages, turnTo) {
  const onchange = (event) => turnTo(event.target.value);
  return [
    button(t("previous"), () => turnTo(page - 1), { disabled: page === 1 }),
    h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": t("pageNumber"), onchange }),
    t("pageOf", pages),
    button(t("next"), () => turnTo(page + 1), { disabled: page === pages }),
  ];
}
