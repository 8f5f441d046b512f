// The view, filter, page and threshold live in the address, so that Back and a reload keep them.

export const LOWEST_THRESHOLD = 0.6;

const LIST = { page: 1, contains: "", least: 0, kind: "groups", unsure: false };
const DEFAULTS = { view: "", threshold: 0.85, ...LIST };

export function settings() {
  const given = new URLSearchParams(location.hash.slice(1));
  const number = (name, least, most) => {
    const value = parseFloat(given.get(name));
    return Number.isNaN(value) ? DEFAULTS[name] : Math.min(most, Math.max(least, value));
  };
  return {
    view: given.get("view") ?? "",
    threshold: Number(number("threshold", LOWEST_THRESHOLD, 1).toFixed(2)),
    page: Math.floor(number("page", 1, 1e6)),
    contains: (given.get("contains") ?? "").slice(0, 2000),
    least: number("least", 0, 1),
    kind: given.get("kind") === "conflicts" ? "conflicts" : "groups",
    unsure: given.get("unsure") === "true",
  };
}

// Another view starts with its whole list, at the same threshold.
export function address(changes) {
  const wanted = { ...settings(), page: 1, ...("view" in changes && LIST), ...changes };
  return `#${new URLSearchParams(Object.entries(wanted).filter(([name, value]) => value !== DEFAULTS[name]))}`;
}

export const remember = (changes) => history.replaceState(null, "", address(changes));
