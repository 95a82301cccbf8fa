// Converts between the times of the URL and those of the chart and the fields.
import { preciseTime } from "./format.js";
import { get } from "./url.js";

const milliseconds = { ms: 1, s: 1e3, m: 60e3, h: 3600e3, d: 86400e3, w: 7 * 86400e3 };
const agePart = /([\d.]+)(ms|[smhdw])/g;

export const toParam = (moment) => new Date(moment).toISOString().replace(".000", "");

// momentOf places a parameter on the chart, or returns NaN. The server is the judge of its meaning.
export function momentOf(name) {
  const text = get(name);
  if (text === "now") return Date.now();
  if (!text || text.replace(agePart, "").trim()) return Date.parse(text);
  return [...text.matchAll(agePart)].reduce((moment, [, n, unit]) => moment - n * milliseconds[unit], Date.now());
}

// toField shows a moment in the browser's zone, and an age as it is.
export function toField(text) {
  const moment = /^\d{4}-.*(Z|[+-]\d\d:\d\d)$/.test(text) ? Date.parse(text) : NaN;
  return Number.isNaN(moment) ? text : preciseTime(moment).replace(".000", "");
}

// lastTimeOfDay is when the browser's clock last showed a time, which may be yesterday.
function lastTimeOfDay([hour, minute, second]) {
  const moment = new Date();
  if (moment.setHours(hour, minute, second, 0) > Date.now()) moment.setDate(moment.getDate() - 1);
  return moment.getTime();
}

// fromField adds the browser's zone to a time that has none, since the server's may be another.
export function fromField(text) {
  const [, ...ofDay] = text.trim().match(/^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/) ?? [];
  if (ofDay.length > 0) return toParam(lastTimeOfDay(ofDay.map((part) => Number(part ?? 0))));
  const [, date, clock = "00:00"] = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+))?$/) ?? [];
  const moment = Date.parse(`${date}T${clock}`);
  return date && preciseTime(moment || 0).startsWith(date) ? toParam(moment) : text.trim();
}
