// The threshold's slider, by itself or under a histogram of scores.

import { follow } from "./api.js";
import { fill, h } from "./dom.js";
import { loader } from "./notices.js";
import { marked, score } from "./parts.js";
import { LOWEST_THRESHOLD, remember, settings } from "./settings.js";
import { t } from "./words.js";

const LOWEST = Math.round(100 * LOWEST_THRESHOLD); // in hundredths, like every score here

function sliderWith(output, onInput, onChange) {
  const show = () => fill(output, Number(slider.value).toFixed(2));
  const slider = h("input", {
    type: "range",
    min: LOWEST_THRESHOLD,
    max: 1,
    step: 0.01,
    value: settings().threshold,
    title: t("thresholdHint"),
    "aria-label": t("threshold"),
    oninput: () => (show(), onInput()),
    onchange: () => (remember({ threshold: Number(slider.value) }), onChange()),
  });
  show();
  return slider;
}

export function thresholdControl(onChange) {
  const value = h("output");
  return h(".threshold", { title: t("thresholdHint") }, t("threshold"), sliderWith(value, () => {}, onChange), value);
}

export function thresholdPanel(view, onChange) {
  let bins = [];
  const [value, chart, counts, examples] = [h("output"), h(".chart"), h(".counts"), h(".examples")];
  const slider = sliderWith(value, draw, () => (onChange(), reload()));
  const reload = loader(view, (signal) =>
    follow("histogram", { threshold: settings().threshold }, signal, (page) => {
      if (page.progress && (!page.total || bins.length)) return; // the old bars serve meanwhile
      bins = page.items.map((bin) => ({ ...bin, at: Math.round(100 * bin.score) }));
      draw();
      if (!bins.length) fill(examples, h("p.hint", {}, t("noPairs")));
    }),
  );

  function draw() {
    const line = Math.round(100 * slider.value);
    const [under, over] = [bins.filter((bin) => bin.at < line), bins.filter((bin) => bin.at >= line)];
    const tallest = Math.max(1, ...bins.map((bin) => bin.pairs));
    const bar = (bin) =>
      h(bin.at < line ? ".bar" : ".bar.high", {
        title: `${bin.score.toFixed(2)}: ${bin.pairs}`,
        style: { gridColumn: bin.at - LOWEST + 1, height: `${Math.ceil((100 * bin.pairs) / tallest)}%` },
      });
    const count = (some, label) =>
      h("", {}, h("b", {}, some.reduce((sum, bin) => sum + bin.pairs, 0).toLocaleString()), t(label));
    const sample = (some) => some.flatMap((bin) => bin.examples).slice(0, 2);
    const near = [
      ...sample(over).reverse().map((pair) => example(pair, true)),
      ...sample(under.toReversed()).map((pair) => example(pair, false)),
    ];
    fill(chart, bins.filter((bin) => bin.at >= LOWEST).map(bar));
    fill(counts, bins.length > 0 && [count(under, "below"), count(over, "above")]);
    fill(examples, near.length > 0 && h("h3", {}, t("atTheLine")), near);
  }

  draw();
  reload();
  return { reload, element: h("aside.card", {}, h("h3", {}, t("threshold"), value), chart, slider, counts, examples) };
}

function example({ a, b, score: value }, duplicate) {
  return h(".row", {}, score(value, duplicate), h(".wording.pair", {}, marked(a.text, b.text), marked(b.text, a.text)));
}
