// Pairs of entries that ask the same thing, each resolved on its card.

import { get } from "./api.js";
import { button, fill, h } from "./dom.js";
import { listing, reportButton } from "./listing.js";
import { empty, heading, marked, needsFile, nextStep, place, score, tag, verdict } from "./parts.js";
import { decisionButton } from "./saving.js";
import { thresholdControl } from "./threshold.js";
import { t } from "./words.js";

export function conflicts(view) {
  const tools = [thresholdControl(() => list.reload()), reportButton("conflicts")];
  const list = listing(view, "conflicts", { card, none, tools });
  return h(".column.wide", {}, heading("conflicts"), list.element);
}

async function none(signal) {
  const { records } = await get("status", null, signal);
  return records ? empty(t("noConflicts"), nextStep("log")) : needsFile(t("emptyIndex"));
}

function card(conflict) {
  const entries = conflict.entries.map((name, i) => ({ name, answer: conflict.answers[i], scope: conflict.scope }));
  const [a, b] = entries;
  const oneAnswer = a.answer === b.answer;
  const form = h(".form");

  // Each clashing phrasing once, with the closest one of the other entry.
  const phrasings = (own, other) => {
    const firsts = new Map();
    for (const pair of conflict.pairs) if (!firsts.has(pair[own].text)) firsts.set(pair[own].text, [pair[own], pair[other]]);
    return [...firsts.values()];
  };
  const rewrite = () => (form.firstChild ? fill(form) : fill(form, rewriting(entries, conflict.pairs[0])).querySelector("textarea").focus());
  return h(
    "article.card.conflict",
    {},
    h(
      "h3",
      {},
      score(conflict.score, true),
      tag(t(oneAnswer ? "oneAnswer" : "twoAnswers"), oneAnswer ? "same" : "different"),
      tag(conflict.scope),
      verdict(conflict.pairs[0].verdict),
    ),
    h(".sides", {}, side(a, b, phrasings("a", "b")), side(b, a, phrasings("b", "a"))),
    h(".keys", {}, decisionButton(t("bothRight"), { action: "keep both", a, b }), button(t("rewrite"), rewrite)),
    form,
  );
}

function side(own, other, phrasings) {
  const row = ([{ text }, closest]) => {
    const move = (target) => ({ action: "move", text, source: own, target });
    const actions = [text !== closest.text && decisionButton(t("moveOver"), move(other)), decisionButton(t("delete"), move(null))];
    return h("li.row", {}, h(".wording", {}, marked(text, closest.text)), h(".actions", {}, actions));
  };
  const merge = { action: "merge", source: other, target: own, answer: own.answer ?? other.answer };
  const label = own.answer && own.answer !== other.answer ? "mergeWithAnswer" : "mergeHere";
  return h(
    ".side",
    {},
    h("h4", {}, h("span.text", {}, own.name), place(phrasings[0][0])),
    h(".answer", {}, own.answer ? marked(own.answer, other.answer) : h("i", {}, t("noAnswer"))),
    h(".clashing", {}, h("small", {}, t("clashing")), h("ul", {}, phrasings.map(row))),
    decisionButton(t(label), merge, { class: "outlined" }),
  );
}

function rewriting(entries, { a, b }) {
  // Two entries may have one name, so each also shows its row.
  const option = (record, i) => h("option", {}, `${entries[i].name} · ${[...place(record).childNodes].map((part) => part.textContent).join(" ")}`);
  const name = h("select", {}, [a, b].map(option));
  const answers = new Set(entries.map((each) => each.answer).filter(Boolean));
  const answer = h("textarea", { rows: 4, maxlength: 100_000 }, [...answers].join("\n"));
  const merge = () => {
    const kept = name.selectedIndex;
    return { action: "merge", source: entries[1 - kept], target: entries[kept], answer: answer.value };
  };
  return [
    h("label", {}, t("keptEntry"), name),
    h("label", {}, t("mergedAnswer"), answer),
    decisionButton(t("merge"), merge, { class: "primary" }),
  ];
}
