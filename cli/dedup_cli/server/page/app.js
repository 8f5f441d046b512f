// The header, and the choice of view.

import { get } from "./api.js";
import { conflicts } from "./conflicts.js";
import { button, fill, h } from "./dom.js";
import { download } from "./download.js";
import { files } from "./files.js";
import { groups } from "./groups.js";
import { history } from "./history.js";
import { log } from "./log.js";
import { clearNotice, loader } from "./notices.js";
import { link } from "./parts.js";
import { review } from "./review.js";
import { afterSaving, forgetState, showing } from "./saving.js";
import { search } from "./search.js";
import { remember, settings } from "./settings.js";
import { teach } from "./teach.js";
import { language, t } from "./words.js";

const STEPS = { files, conflicts, log, teach, download };
const TOOLS = { search, groups, review, history };
const VIEWS = new Map(Object.entries({ ...STEPS, ...TOOLS }));
const [steps, tools, main] = document.querySelectorAll("header nav, main");
let open = new AbortController();

function show() {
  open.abort();
  open = new AbortController();
  clearNotice();
  forgetState();
  afterSaving(() => {});
  showing("");
  const current = settings().view;
  const tab = (view, number) => link([number && h("i", { "aria-hidden": "true" }, number), t(view)], { view }, { "aria-current": view === current && "page" });
  fill(steps, Object.keys(STEPS).map((view, i) => tab(view, i + 1)));
  fill(tools, Object.keys(TOOLS).map((view) => tab(view)));
  if (!VIEWS.has(current)) return fill(main), loader(open.signal, begin)();
  document.title = `${t(current)} · dedup`;
  fill(main, VIEWS.get(current)(open.signal));
}

// An index that the commands have filled needs no file.
async function begin(signal) {
  const [{ records }, { faq }] = await Promise.all([get("status", null, signal), get("files", null, signal)]);
  remember({ view: records && !faq ? "search" : "files" });
  show();
}

function switchLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

function askForToken() {
  if (main.querySelector("form")) return;
  open.abort();
  const wrong = sessionStorage.token && h("p.warning", { role: "alert" }, t("wrongToken"));
  delete sessionStorage.token;
  const box = h("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.token = box.value;
    show();
  };
  fill(main, h("form.empty", { onsubmit }, wrong, h("label", {}, t("token"), box), h("button.primary", {}, t("signIn"))));
  box.focus();
}

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
document.querySelector("header").append(button(t("otherLanguage"), switchLanguage));
addEventListener("hashchange", show);
addEventListener("locked", askForToken);
// A file that misses its card would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
show();
