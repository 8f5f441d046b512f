// The FAQ's file and the log: dropping them in, and saying what their columns are.

import { get, remove, upload } from "./api.js";
import { button, fill, h } from "./dom.js";
import { loader } from "./notices.js";
import { heading, nextStep, working } from "./parts.js";
import { t } from "./words.js";

const MEGABYTES = 20;
const ROLES = {
  faq: ["question", "similar", "answer", "scope", "id", "entry", "ignored"],
  log: ["question", "count", "scope"],
};
const SHARED_ROLES = ["", "similar", "ignored"]; // which several columns may have

export function files(view) {
  const next = h(".keys.centred");
  const stored = {};
  const onChange = (role, file) => ((stored[role] = file), fill(next, stored.faq && nextStep("conflicts")));
  const cards = h(".files");
  loader(view, async (signal) => {
    const found = await get("files", null, signal);
    fill(cards, Object.keys(ROLES).map((role) => card(role, found[role], onChange)));
  })();
  return h(".column.wide", {}, heading("files"), cards, next);
}

function card(role, stored, onChange) {
  const [message, body] = [h("", { role: "alert" }), h("")];
  let busy = false;
  const warn = (text) => fill(message, text && h("p.warning", {}, text));

  async function attempt(work) {
    if (busy) return;
    const earlier = [...body.children];
    busy = true;
    warn();
    fill(body, working(t("reading")));
    try {
      await work();
    } catch (error) {
      fill(body, earlier);
      warn(error.status === 400 ? t("unreadable", error.message) : error.message);
    }
    busy = false;
  }

  // The server keeps no file whose columns it cannot tell, so that one is sent again.
  const send = (file, options = []) =>
    attempt(async () => {
      const found = await upload(`files/${role}`, [...(file ? [["name", file.name]] : []), ...options], file);
      if (!found.problem) return draw(found);
      warn(t(options.length ? "columnsRefused" : "columnsUnclear", found.name));
      const cancel = button(t("cancel"), () => (warn(), draw(stored)));
      fill(body, columns(role, found, (chosen) => send(file, chosen), warn, cancel));
    });

  function take(file) {
    if (file) file.size > MEGABYTES << 20 ? warn(t("tooLarge", file.name, MEGABYTES)) : send(file);
  }

  function draw(found) {
    onChange(role, (stored = found));
    if (!found) {
      const zone = h(".drop", {}, h("b", {}, t(`${role}Drop`)), button(t("choose"), pick, { class: role === "faq" && "primary" }), h("small", {}, t("limit", MEGABYTES)));
      return fill(body, zone);
    }
    const discard = () => confirm(t(`${role}Remove`, found.name)) && attempt(() => remove(`files/${role}`).then(() => draw()));
    const sizes = role === "faq" ? t("faqSize", found.entries, found.questions) : t("logSize", found.questions);
    const sheets = found.sheets.map((each) => each.sheet).filter(Boolean);
    const summary = h(".wording", {}, h("b.text", {}, found.name), h(".entry", {}, sizes, sheets.length > 0 && t("sheets", sheets.join(t("comma")))));
    if (found.skipped) warn(t("skipped", found.skipped.length));
    else if (role === "faq" && !found.entries) warn(t("noEntries"));
    fill(
      body,
      h(".row.file", {}, summary, button(t("replace"), pick), button(t("remove"), discard)),
      columns(role, found, (chosen) => send(undefined, chosen), warn),
    );
  }

  const picker = h("input", { type: "file", hidden: true, onchange: () => (take(picker.files[0]), (picker.value = "")) });
  const pick = () => picker.click();
  const hover = (isOver) => (event) => (event.preventDefault(), element.classList.toggle("over", isOver));
  const ondrop = (event) => (hover(false)(event), take(event.dataTransfer.files[0]));
  const title = h("h3", {}, t(`${role}Card`), h("small", {}, t(`${role}CardHelp`)));
  const element = h(`article.card.${role}`, { ondragover: hover(true), ondragleave: hover(false), ondrop }, title, message, body, picker);
  draw(stored);
  return element;
}

// One choice serves every sheet, so a column is listed once by its name.
function columns(role, found, send, warn, cancel) {
  const all = found.sheets.flatMap((sheet) => sheet.columns);
  const listed = all.filter((column, i) => all.findIndex((other) => other.name === column.name) === i);
  const apply = button(t("applyColumns"), submit, { class: "primary", hidden: !found.problem });
  const edited = () => (apply.hidden = false);
  const onchange = ({ target }) => {
    for (const other of selects) if (other !== target && other.value === target.value && !SHARED_ROLES.includes(other.value)) other.value = "";
    edited();
  };
  const selects = listed.map((column) => {
    const option = (value) => h("option", { value, selected: value === column.role }, t(`${role} ${value || "other"}`));
    return h("select", { "aria-label": column.name, onchange }, ["", ...ROLES[role]].map(option));
  });
  const header = h("input", { type: "checkbox", checked: found.sheets[0]?.has_header, onchange: () => send([["header", header.checked]]) });
  const split = h("input", { type: "text", value: found.split, size: 6, maxlength: 20, placeholder: t("automatic"), oninput: edited });

  function submit() {
    const named = (wanted) => listed.filter((_, i) => selects[i].value === wanted).map((column) => column.name);
    const questions = [...named("question"), ...named("similar")];
    if (!questions.length) return warn(t("needsQuestions"));
    send([
      ...questions.map((name) => ["columns", name]),
      ...["answer", "scope", "id", "count"].map((each) => [`${each}_column`, named(each)[0] ?? ""]),
      ...named("entry").map((name) => ["entry_column", name]),
      ...named("ignored").map((name) => ["ignore_columns", name]),
      ...(split.value ? [["split", split.value]] : []),
      ["header", header.checked],
    ]);
  }

  const row = (column, i) => h("tr", {}, h("th", {}, column.name), h("td.sample", {}, column.sample), h("td", {}, selects[i]));
  return [
    h("table.columns", {}, h("tr", {}, ["column", "sample", "readAs"].map((word) => h("td", {}, h("small", {}, t(word))))), listed.map(row)),
    role === "faq" && h("p.hint", {}, t("scopeHint")),
    h(".keys", {}, h("label", {}, header, t("hasHeader")), role === "faq" && h("label", {}, t("separator"), split), apply, cancel),
  ];
}
