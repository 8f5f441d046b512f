// What a reviewer has decided, in order, so that it can be undone. It outlives a reload.

import { judge, unjudge } from "./api.js";

const REMEMBERED = 200;

const made = JSON.parse(sessionStorage.decisions ?? "[]");
// Unsure is no verdict, so only this browser knows of it.
const unsure = new Set(JSON.parse(localStorage.unsure ?? "[]"));

const texts = ({ a, b }) => ({ a: a.text, b: b.text });
const keyOf = ({ a, b }) => JSON.stringify([a.text, b.text].sort());

export const isUnsure = (pair) => unsure.has(keyOf(pair));
export const canUndo = () => made.length > 0;

export async function decide(pairs, verdict) {
  if (verdict === "unsure") pairs.forEach((pair) => unsure.add(keyOf(pair)));
  else await judge(pairs.map(texts), verdict);
  made.push({ pairs, verdict });
  save();
}

// Returns the pairs that are open again.
export async function undo() {
  const { pairs = [], verdict } = made.pop() ?? {};
  if (verdict === "unsure") pairs.forEach((pair) => unsure.delete(keyOf(pair)));
  save();
  if (verdict !== "unsure") await unjudge(pairs.map(texts));
  return pairs;
}

export function forgetUnsure() {
  unsure.clear();
  save();
}

function save() {
  const single = made.slice(made.findLastIndex(({ pairs }) => pairs.length > REMEMBERED) + 1);
  sessionStorage.decisions = JSON.stringify(single.slice(-REMEMBERED));
  localStorage.unsure = JSON.stringify([...unsure]);
}
