// What customers asked, most asked first.

import { get, post } from "./api.js";
import { button, fill, h, textBox } from "./dom.js";
import { listing } from "./listing.js";
import { loader } from "./notices.js";
import { empty, heading, needsFile, nextStep, score, tag } from "./parts.js";
import { decisionButton } from "./saving.js";
import { settings } from "./settings.js";
import { thresholdControl } from "./threshold.js";
import { t } from "./words.js";

const FOUND = 5;
const WORTH_SUGGESTING = 0.5; // as a score, for all but the nearest entry
const TAGS = { duplicate: "same", review: "doubt", new: "different" };

export function log(view) {
  const tools = thresholdControl(() => list.reload());
  const list = listing(view, "log", { card: (asked) => card(view, asked), none, tools });
  return h(".column.wide", {}, heading("log"), list.element);
}

async function none(signal) {
  return (await get("files", null, signal)).log ? empty(t("logDone"), nextStep("teach")) : needsFile(t("noLog"));
}

function card(view, asked) {
  const form = h(".form");
  const likely = asked.matches.filter((match, i) => i === 0 || match.duplicate || match.score >= WORTH_SUGGESTING);
  const opener = (label, make) =>
    button(t(label), () => {
      const wasOpen = form.dataset.open === label;
      form.dataset.open = wasOpen ? "" : label;
      fill(form, !wasOpen && make()).querySelector("textarea, input")?.focus();
    });
  return h(
    "article.card.asked",
    {},
    h("h3", {}, h("span.times", {}, t("times", asked.count)), h("span.text", {}, asked.text), tag(t(`is ${asked.verdict}`), TAGS[asked.verdict]), tag(asked.scope)),
    asked.wordings.length > 0 && h("p.wordings", {}, t("alsoAsked"), asked.wordings.map((text) => h("span.text", {}, text))),
    asked.verdict !== "new" && h("ul", {}, suggestions(asked, likely)),
    h(
      ".keys",
      {},
      opener("startEntry", () => starting(asked)),
      opener("findEntry", () => finding(view, asked)),
      decisionButton(t("dismiss"), { action: "dismiss", text: asked.text }),
    ),
    form,
  );
}

function suggestions({ text }, matches) {
  return matches.map((match, i) => {
    const target = { name: match.entry ?? match.text.trim(), answer: match.answer, scope: match.scope };
    const nearest = match.text.trim() !== target.name && h("small", {}, t("via", match.text));
    const wording = h(".wording", {}, h("span.text", {}, target.name), tag(match.scope), nearest, h(".entry", {}, match.answer));
    const look = { class: i === 0 && match.duplicate ? "primary" : "outlined" };
    const add = (match.entry || match.answer) && decisionButton(t("addHere"), { action: "add", text, target }, look);
    return h("li.row", {}, score(match.score, match.duplicate), wording, add);
  });
}

function starting({ text, scope }) {
  const answer = h("textarea", { rows: 3, maxlength: 100_000 });
  const start = () => ({ action: "start", text, scope, answer: answer.value });
  return [h("label", {}, t("newAnswer"), answer), decisionButton(t("start"), start, { class: "primary" })];
}

function finding(view, asked) {
  const found = h("ul");
  let text = "";
  const reload = loader(view, async (signal) => {
    const body = { text: text || asked.text, k: FOUND, scope: asked.scope, threshold: settings().threshold };
    fill(found, suggestions(asked, (await post("query", body, { signal })).matches));
  });
  reload();
  return [textBox(t("findHint"), "", (typed) => ((text = typed), reload())), found];
}
