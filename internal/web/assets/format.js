// Writes times in the browser's zone, and names in short. The server words all values.

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

export const number = (v) => grouped.format(v);
export const count = (n, thing) => `${number(n)} ${thing}${n === 1 ? "" : "s"}`;
export const title = ({ kind, type }) => (!type || type === kind ? kind : `${kind} ${type}`);
export const labels = (all) => Object.entries(all ?? {}).map(([key, text]) => `${key}=${text}`).join(" ");

// preciseTime is in the browser's zone, as in "2026-01-31 14:00:00.000".
export function preciseTime(moment) {
  const date = new Date(moment);
  return new Date(date - date.getTimezoneOffset() * 60e3).toISOString().slice(0, 23).replace("T", " ");
}

export const time = (moment) => preciseTime(moment).slice(0, 19);

// localise shows the times in a sentence of the server's.
export const localise = (text) => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (moment, fraction) => (fraction ? preciseTime : time)(moment));

// withoutFolders drops a function's import path, but not a slash among its arguments.
export const withoutFolders = (name) => name.replace(/^[\w.~@-]+(?:\/[\w.~@-]+)*\/(?=[\w%-]+\.)/, "");
