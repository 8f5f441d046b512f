// Teaching the model this FAQ, with its figures before and after.

import { follow, get, post, withoutOptions } from "./api.js";
import { button, fill, h } from "./dom.js";
import { undoButton } from "./history.js";
import { complain, loader } from "./notices.js";
import { empty, heading, link, unlessEmptyIndex, working } from "./parts.js";
import { afterSaving, showing } from "./saving.js";
import { percent, t } from "./words.js";

export function teach(view) {
  const body = h("section");
  const reload = loader(view, async (signal) => {
    const state = await follow("teaching", null, signal, ({ progress }) => {
      if (progress) fill(body, h(".card", {}, working(t(progress.name === "Training" ? "training" : "measuring"), progress), h("p.hint", {}, t("mayLeave"))));
    });
    const { items: [step], version } = await get("history", { action: "teach", limit: 1 }, signal);
    const start = () => post("teaching", {}).then(reload, complain);
    const card = h(
      ".card",
      {},
      state.error && h("p.warning", {}, t("notTaught", withoutOptions(state.error))),
      state.after && figures(state),
      h("p.outcome", {}, outcome(state, step)),
      h(".keys", {}, button(t(step ? "teachAgain" : "teachNow"), start, { class: !step && "primary" }), step && undoButton(t("untrain"), step)),
    );
    const next = h(".keys.centred", {}, link(t("nextStep", t("download")), { view: "download" }, { class: "button" }));
    fill(body, await unlessEmptyIndex([state.available ? card : empty(t("needsTrain"), h("code", {}, 'pip install ".[train]"')), next], signal));
    showing(version);
  });
  afterSaving(reload);
  reload();
  return h(".column", {}, heading("teach"), body);
}

function outcome({ after, model }, step) {
  if (after && !model) return t("noBetter");
  if (after && model !== step?.texts[0]) return t("teachingUndone");
  return t(step ? "taught" : "untaught");
}

function figures({ before, after, held_out, asked }) {
  const row = (label, name, format) =>
    after[name] !== undefined && h("tr", {}, h("th", {}, label), [before, after].map((each) => h("td", {}, format(each[name]))));
  return h(
    "table.figures",
    {},
    h("tr", {}, h("td"), h("th", {}, t("before")), h("th", {}, t("after"))),
    row(t("rightEntry", held_out), "right_entry", percent),
    row(t("recognised", asked), "recognised", (count) => count.toLocaleString()),
  );
}
