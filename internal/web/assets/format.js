// Writes values and times for people, as the commands do. A value may be a BigInt.

const timeSteps = [[1, "ns"], [1e3, "µs"], [1e6, "ms"], [1e9, "s"], [60e9, "min", 1000e9], [3600e9, "h"], [86400e9, "d"]];
const byteSteps = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].map((suffix, i) => [1024 ** i, suffix]);

const units = [
  [/^(nanoseconds?|ns)$/, 1, timeSteps],
  [/^(microseconds?|us|µs)$/, 1e3, timeSteps],
  [/^(milliseconds?|ms)$/, 1e6, timeSteps],
  [/^(seconds?|sec|s)$/, 1e9, timeSteps],
  [/^minutes?$/, 60e9, timeSteps],
  [/^hours?$/, 3600e9, timeSteps],
  [/^bytes?$/, 1, byteSteps],
  [/^(kilobytes?|kb)$/, 2 ** 10, byteSteps],
  [/^(megabytes?|mb)$/, 2 ** 20, byteSteps],
  [/^(gigabytes?|gb)$/, 2 ** 30, byteSteps],
];

function scaled(v, steps) {
  if (v === 0) return "0";
  const [size, suffix] = steps.findLast(([size, , from = size]) => Math.abs(v) >= from) ?? steps[0];
  const n = v / size;
  const digits = Number.isInteger(n) || Math.abs(n) >= 100 ? 0 : Math.abs(n) >= 10 ? 1 : 2;
  return `${n.toFixed(digits)} ${suffix}`;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

export const number = (v) => grouped.format(v);
export const count = (n, thing) => `${number(n)} ${thing}${n === 1 ? "" : "s"}`;
export const duration = (nanoseconds) => scaled(Number(nanoseconds), timeSteps);
export const exact = (v, unit) => `${number(v)} ${unit}`;

export function value(v, unit) {
  const [, factor, steps] = units.find(([names]) => names.test(unit)) ?? [];
  return steps ? scaled(Number(v) * factor, steps) : number(v);
}

export const signed = (v, unit) => (v > 0 ? "+" : "") + value(v, unit);
export const share = (part, whole) => (whole ? Number(part) / Number(whole) : 0);
export const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

export function growth(from, to) {
  if (from === to) return "0%";
  if (from === 0) return "new";
  const change = (100 * (Number(to) - Number(from))) / Math.abs(Number(from));
  return `${change > 0 ? "+" : ""}${change.toFixed(Math.abs(change) < 10 ? 1 : 0)}%`;
}

export const title = ({ kind, type }) => (!type || type === kind ? kind : `${kind} ${type}`);
export const summary = (answer) => `${value(answer.total, answer.unit)} ${answer.averaged ? "on average" : "in all"}`;
export const labels = (all) => Object.entries(all ?? {}).map(([key, text]) => `${key}=${text}`).join(" ");

// preciseTime is in the browser's zone, as in "2026-01-31 14:00:00.000".
export function preciseTime(moment) {
  const date = new Date(moment);
  return new Date(date - date.getTimezoneOffset() * 60e3).toISOString().slice(0, 23).replace("T", " ");
}

export const time = (moment) => preciseTime(moment).slice(0, 19);
export const between = (start, end) => duration((new Date(end) - new Date(start)) * 1e6);

// withoutFolders drops a function's import path, but not a slash among its arguments.
export const withoutFolders = (name) => name.replace(/^[\w.~@-]+(?:\/[\w.~@-]+)*\/(?=[\w%-]+\.)/, "");
