// Calls of the server.

import { language, t } from "./words.js";

const READ_SECONDS = 60;
const FILE_SECONDS = 900;

// `status` is 0 where no answer came.
const failure = (message, status, more) => Object.assign(new Error(message), { status }, more);

async function call(path, query, { seconds = READ_SECONDS, signal, type = "application/json", ...options } = {}) {
  const headers = { "Content-Type": type, "Accept-Language": language };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 1000 * seconds);
  const signals = AbortSignal.any([patience.signal, signal ?? patience.signal]);
  let response, body;
  try {
    response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, { headers, signal: signals, ...options });
    body = await response.blob();
  } catch {
    signal?.throwIfAborted();
    throw failure(t(patience.signal.aborted ? "tooSlow" : "unreachable"), 0, { timedOut: patience.signal.aborted });
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 401) dispatchEvent(new Event("locked"));
  if (!response.ok) throw failure(await reason(response.status, body), response.status);
  dispatchEvent(new Event("answered"));
  return { body, headers: response.headers };
}

async function reason(status, body) {
  if (status === 401) return t("token");
  if (status === 422) return t("badInput");
  const detail = await body.text().then((text) => JSON.parse(text).detail).catch(() => "");
  return withoutOptions(detail ?? "") || t("failed");
}

// Advice about the commands' options is of no use on the page.
export const withoutOptions = (message) =>
  message.split(/(?<=。|\. )/).filter((sentence) => !/--[a-z]|`/.test(sentence)).join("").trim();

async function json(path, query, options) {
  const text = await (await call(path, query, options)).body.text();
  options.signal?.throwIfAborted();
  return text ? JSON.parse(text) : null;
}

export const get = (path, query, signal, seconds) => json(path, query, { signal, seconds });
export const getSlowly = (path, query, signal) => get(path, query, signal, FILE_SECONDS);
export const post = (path, body, options) => json(path, null, { method: "POST", body: JSON.stringify(body), ...options });
export const remove = (path) => json(path, null, { method: "DELETE" });
export const upload = (path, query, body) =>
  json(path, query, { method: "PUT", body, type: "application/octet-stream", seconds: FILE_SECONDS });

// Hands over each answer until the server's work has ended, or `show` returns true.
export async function follow(path, query, signal, show) {
  for (;;) {
    const page = await get(path, query, signal);
    if ((await show(page)) === true || !page.progress) return page;
    await new Promise((resume) => setTimeout(resume, 500));
  }
}

// The server chooses the file's ending.
export async function download(path, query, name) {
  const { body, headers } = await call(path, { ...query, language }, { seconds: FILE_SECONDS });
  const [ending] = headers.get("Content-Disposition").match(/\.\w+(?="$)/);
  const href = URL.createObjectURL(body);
  Object.assign(document.createElement("a"), { href, download: name + ending }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
