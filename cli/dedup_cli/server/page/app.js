// The header, and the choice of view.

import { download, get } from "./api.js";
import { conflicts } from "./conflicts.js";
import { button, fill, h } from "./dom.js";
import { groups } from "./groups.js";
import { complain } from "./parts.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { address, settings } from "./settings.js";
import { language, t } from "./words.js";

const VIEWS = new Map(Object.entries({ search, groups, review, conflicts }));
const [header, main] = document.querySelectorAll("header, main");
let open = new AbortController();

function show() {
  open.abort();
  open = new AbortController();
  const current = VIEWS.has(settings().view) ? settings().view : "search";
  const tab = (view) => {
    // The address is made late, since the slider may have moved meanwhile.
    const onclick = (event) => (event.currentTarget.href = address({ view }));
    return h("a", { href: address({ view }), onclick, "aria-current": view === current && "page" }, t(view));
  };
  const size = h("span.count");
  get("status").then(({ records }) => fill(size, t("records", records)), () => {});
  fill(
    header,
    h("h1", {}, h("img", { src: "page/icon.svg", alt: "" }), "dedup"),
    h("nav", {}, [...VIEWS.keys()].map(tab)),
    size,
    button(t("download"), saveReport),
    button(t("otherLanguage"), switchLanguage),
  );
  fill(main, VIEWS.get(current)(open.signal));
}

async function saveReport({ currentTarget: control }) {
  const { view, kind, threshold } = settings();
  const ofConflicts = view === "conflicts" || (view === "review" && kind === "conflicts");
  fill(control, t("preparing")).disabled = true;
  await download({ kind: ofConflicts ? "conflicts" : "groups", threshold }).catch(complain);
  fill(control, t("download")).disabled = false;
}

function switchLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

function askForToken() {
  if (main.querySelector("form")) return;
  open.abort();
  const box = h("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.token = box.value;
    show();
  };
  fill(main, h("form.empty", { onsubmit }, h("label", {}, t("token"), box), h("button", {}, t("signIn"))));
  box.focus();
}

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
addEventListener("hashchange", show);
addEventListener("locked", askForToken);
show();
