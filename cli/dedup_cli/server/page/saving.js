// Saves decisions, one at a time. The server keeps them, and the page only shows them.
//
// A decision needs a view that the server has vouched for. From the start of a save until the view
// is drawn again there is none, so keys and clicks are dropped, and never kept for later.

import { post } from "./api.js";
import { button, fill } from "./dom.js";
import { complain, inform } from "./notices.js";
import { t } from "./words.js";

const SAVE_SECONDS = 10;
const LONG_SAVE_SECONDS = 300; // for a whole queue, or a change of model
const DOUBLE_TAP_MS = 400;

const [main, state] = ["main", "#saving"].map((id) => document.querySelector(id));
let seen = null; // the history's version, as the view shows it
let since = 0;
let lastTap = -Infinity;
let saving = false;
let refresh = () => {};

const drawBusy = () => main.setAttribute("aria-busy", saving || seen === null);
const drawState = (name) => (fill(state, name && t(name)).className = name);

// A view calls this with the version that it has drawn, and with null while it has none.
export function showing(version) {
  if (seen === null) since = performance.now();
  seen = version;
  drawBusy();
}

// `reload` draws the view again. It is given what was saved, or nothing after a failure.
export function afterSaving(reload) {
  refresh = reload;
}

export function counts(event) {
  if (event.type === "click" && matchMedia("(pointer: coarse)").matches) {
    // Not every phone counts taps as it counts clicks.
    if (event.timeStamp !== lastTap && event.timeStamp - lastTap < DOUBLE_TAP_MS) return false;
    lastTap = event.timeStamp;
  }
  return !saving && seen !== null && event.timeStamp >= since && !event.repeat && !(event.detail > 1);
}

export async function save(decision, { long = decision.action === "accept" } = {}) {
  if (saving || (decision.seen ?? seen) === null) return;
  let saved;
  saving = true;
  drawBusy();
  drawState("saving");
  try {
    const answer = await post("history", { seen, ...decision }, { seconds: long ? LONG_SAVE_SECONDS : SAVE_SECONDS });
    saved = { ...answer, decision };
    announce(saved);
  } catch (error) {
    const message = error.status === 409 ? t("stale") : t(error.status ? "refused" : "unconfirmed", error.message);
    complain(error, message, t("recoveredUnsaved"));
  }
  saving = false;
  drawState(saved ? "saved" : "notSaved");
  showing(null);
  refresh(saved);
}

function announce({ step, version, decision }) {
  if (decision.action === "undo") return inform(t("undone", describe(step)));
  const undo = ({ detail }) => detail > 1 || save({ action: "undo", step: step.id, seen: version }, { long: step.count > 1 });
  inform(describe(step), button(t("undo"), undo));
}

export function describe({ action, texts: [a, b = ""], count }) {
  if (count > 1) return t(action === "same" ? "step many same" : "step many", count);
  return t(action === "verdicts" ? "step many" : `step ${action}`, action === "verdicts" ? count : a, b);
}

// `decision` may be a function, which is called at the click.
export function decisionButton(label, decision, attributes = {}, options = {}) {
  const onclick = (event) => counts(event) && save(decision.call ? decision() : decision, options);
  return button(label, onclick, { "data-decides": true, ...attributes });
}

export function forgetState() {
  if (!saving) drawState("");
}
