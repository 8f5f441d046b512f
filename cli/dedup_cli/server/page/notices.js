// What the page says about its own work: notices, failures, and loading that recovers by itself.

import { button, fill, h } from "./dom.js";
import { t } from "./words.js";

const NOTICE_SECONDS = 12;
const RETRY_SECONDS = 2;

const [notice, banner] = ["#notice", "#problem"].map((id) => document.querySelector(id));
const failures = new Map(); // by the function that loads again
let timer, afterOutage;

export function clearNotice() {
  clearTimeout(timer);
  afterOutage = null;
  fill(notice).className = "";
}

function notify(message, action) {
  clearNotice();
  fill(notice, h("span", {}, message), action, button("×", clearNotice, { "aria-label": t("close") }));
}

export function inform(message, action) {
  notify(message, action);
  timer = setTimeout(clearNotice, 1000 * NOTICE_SECONDS);
}

export function addToNotice(message) {
  if (!notice.className) notice.querySelector("span")?.append(h("b", {}, " ", message));
}

// An outage's message gives way to `recovered` when the server answers again.
export function complain(error, message = error.message, recovered = t("recovered")) {
  notify(message);
  notice.className = "error";
  if (error.status === 0 && !error.timedOut) afterOutage = recovered;
}

function drawFailures() {
  const [error] = failures.values();
  const retry = () => [...failures.keys()].forEach((reload) => reload());
  if (error?.message === banner.firstChild?.textContent) return;
  fill(banner, error && [h("span", {}, error.message), button(t("retry"), retry)]);
}

// Makes a loader for one part of a view. Loading again abandons the load before it.
export function loader(view, load) {
  let current;
  const forget = () => (failures.delete(reload), drawFailures());
  async function reload() {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([view, current.signal]);
    try {
      await load(signal);
      forget();
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) reportError(error);
      failures.set(reload, error);
      drawFailures();
      if (error.status === 0 || error.status > 500) setTimeout(() => signal.aborted || reload(), 1000 * RETRY_SECONDS);
    }
  }
  view.addEventListener("abort", forget);
  return reload;
}

addEventListener("answered", () => {
  if (afterOutage) notify(afterOutage);
  for (const [reload, error] of failures) if (error.status === 0) failures.delete(reload);
  drawFailures();
});
