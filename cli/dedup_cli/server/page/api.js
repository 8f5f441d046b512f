// Calls of the server.

import { t } from "./words.js";

export const BATCH = 1000;

async function call(path, options) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { headers, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(t("unreachable"));
  });
  if (response.status === 401) dispatchEvent(new Event("locked"));
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(detail);
}

export async function get(path, query = {}, signal) {
  return (await call(`${path}?${new URLSearchParams(query)}`, { signal })).json();
}

export async function post(path, body, signal) {
  const response = await call(path, { method: "POST", body: JSON.stringify(body), signal });
  return response.status === 204 ? null : response.json();
}

// Hands over each answer until the server's search has ended.
export async function follow(path, query, signal, show) {
  for (;;) {
    const page = await get(path, query, signal);
    await show(page);
    if (!page.progress) return;
    await new Promise((resume) => setTimeout(resume, 500));
  }
}

export async function download(query) {
  const response = await call(`report?${new URLSearchParams(query)}`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${query.kind}.xlsx` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Pairs are {a, b}, both texts. A batch stays well under the server's limit on a body.
export function* batches(pairs) {
  for (let start = 0, end = 0; start < pairs.length; start = end) {
    let size = 0;
    while (end < pairs.length && end - start < BATCH && size < 500_000) {
      size += pairs[end].a.length + pairs[end++].b.length;
    }
    yield pairs.slice(start, end);
  }
}

export async function judge(pairs, verdict) {
  for (const part of batches(pairs)) {
    await post("verdicts", { verdicts: part.map((pair) => ({ ...pair, verdict })) });
  }
}

export async function unjudge(pairs) {
  for (const part of batches(pairs)) await post("verdicts/undo", { pairs: part });
}
