// The view and the threshold live in the address, so that a reload or a link keeps them.

const DEFAULTS = { view: "search", threshold: "0.85", kind: "groups", page: "1" };

export function settings() {
  const given = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  return { ...given, threshold: Number(given.threshold), page: Math.max(1, parseInt(given.page) || 1) };
}

export const address = (changes) => `#${new URLSearchParams({ ...settings(), page: 1, ...changes })}`;

export const remember = (changes) => history.replaceState(null, "", address(changes));
