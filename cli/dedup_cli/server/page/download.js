// The merged FAQ and its change list.

import { get, getSlowly } from "./api.js";
import { fill, h } from "./dom.js";
import { loader } from "./notices.js";
import { downloadButton, heading, link, needsFile, working } from "./parts.js";
import { afterSaving } from "./saving.js";
import { settings } from "./settings.js";
import { thresholdControl } from "./threshold.js";
import { t } from "./words.js";

export function download(view) {
  const body = h("section");
  const reload = loader(view, async (signal) => {
    const { faq } = await get("files", null, signal);
    if (!faq?.entries) return fill(body, needsFile(t(faq ? "noEntries" : "noFaq")));
    const { threshold } = settings();
    const stem = faq.name.replace(/\.\w+$/, "");
    const file = (part, attributes) =>
      downloadButton(t(`${part}Download`), () => ["merged", { part, threshold }, t(`${part}File`, stem)], attributes);
    const summary = h("", {}, working(t("counting")));
    fill(body, h(".card", {}, summary, h(".keys", {}, file("faq", { class: "primary" }), file("changes"))));
    const done = await getSlowly("merged", { part: "summary", threshold }, signal);
    const started = (await get("history", { action: "start", limit: 1000 }, signal)).items.filter((step) => !step.lapsed);
    const figure = (label, count) => h("", {}, h("b", {}, count.toLocaleString()), t(label));
    const figures = {
      entriesBefore: faq.entries,
      entriesMerged: done.merged,
      entriesStarted: started.length,
      entriesAfter: done.entries,
      phrasingsAdded: done.added,
    };
    fill(
      summary,
      h(".totals", {}, Object.entries(figures).map((each) => figure(...each))),
      done.kept_apart > 0 && h("p.warning", {}, t("keptApart", done.kept_apart), " ", link(t("toConflicts"), { view: "conflicts" }, { class: "link" })),
    );
  });
  afterSaving(reload);
  reload();
  return h(".column", {}, heading("download"), h(".tools", {}, thresholdControl(reload)), body);
}
