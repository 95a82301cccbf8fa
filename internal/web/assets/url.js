// The URL is the page's only state. Its parameters are those of the API, and a few for looks.

export const sessionFilters = ["name", "status", "label"];
export const sessionParams = ["session", ...sessionFilters];
export const eventParams = [...sessionParams, "thread", "since", "until"];
export const stackParams = [...eventParams, "kind", "type", "focus", "ignore"];
export const baseParams = ["base-session", "base-name", "base-label", "base-since", "base-until"];

const current = () => new URLSearchParams(location.search);

export const get = (name) => current().get(name) ?? "";
export const getAll = (name) => current().getAll(name).filter(Boolean);
export const pickedSessions = () => getAll("session").flatMap((list) => list.split(","));

// without returns the changes that remove some parameters.
export const without = (...names) => Object.fromEntries(names.flat().map((name) => [name, ""]));
// adding returns the change that keeps a parameter's values, and adds one.
export const adding = (value) => (before) => [...new Set([...before, value])];
export const allTime = without("since", "until", "chart-since", "chart-until");

function changed(params, changes) {
  for (const [name, values] of Object.entries(changes)) {
    const before = params.getAll(name);
    params.delete(name);
    for (const value of [typeof values === "function" ? values(before) : values].flat()) if (value !== "") params.append(name, value);
  }
  return params.toString().replaceAll("%3A", ":");
}

// query returns the URL's parameters of some names, with changes.
export const query = (names, changes = {}) =>
  changed(new URLSearchParams([...current()].filter(([name, value]) => value && names.includes(name))), changes);

export const href = (changes) => `?${changed(current(), changes)}`;

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
const notify = () => listeners.forEach((listener) => listener());

function visit(target, replace) {
  if (target === (location.search || "?")) return;
  history[replace ? "replaceState" : "pushState"](null, "", target);
  notify();
}

// go changes the URL. With replace, Back passes over the change.
export const go = (changes, { replace = false } = {}) => visit(href(changes), replace);

// linkTo returns the attributes of a link, which stays true as the rest of the URL changes.
export function linkTo(changes) {
  const renew = (event) => event.currentTarget.setAttribute("href", href(changes));
  return { href: href(changes), onpointerdown: renew, onfocus: renew, onclick: renew };
}

export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

addEventListener("popstate", notify);
addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="?"]');
  if (!link || !isPlainClick(event)) return;
  event.preventDefault();
  visit(link.getAttribute("href"), false);
});
