// Markers: a summary by name, and the latest ones.
import { h } from "./dom.js";
import { field } from "./fields.js";
import * as format from "./format.js";
import { nothing } from "./region.js";
import { table } from "./table.js";
import { eventParams, linkTo, query } from "./url.js";

const most = 1000;

export const markerName = (m) => h("span", { class: m.type === "Log" && `level-${m.name.toLowerCase().match(/^(warn|error)|$/)[0]}`, title: m.name }, m.name);
export const markerLength = (m) => (m.duration_ns === undefined ? m.phase !== "instant" && m.phase : format.duration(m.duration_ns));

// markerDetails opens to the fields and the stack.
export function markerDetails(m) {
  const show = (value) => (typeof value === "object" ? JSON.stringify(value, (_, v) => (typeof v === "bigint" ? String(v) : v)) : String(value));
  const lines = [...Object.entries(m.data ?? {}).map(([key, value]) => `${key}: ${show(value)}`), ...(m.stack ?? []).toReversed().map((name) => `  at ${name}`)];
  return lines.length ? h("details", {}, h("summary", {}, m.text || "more"), h("pre", {}, lines.join("\n"))) : m.text;
}

const timing = (title, key) => ({ title, class: "number", cell: (g) => g.timed > 0 && format.duration(g[key]) });

const groupColumns = [
  { title: "Count", class: "number", cell: (g) => format.number(g.count) },
  timing("p50", "p50_ns"),
  timing("p99", "p99_ns"),
  timing("Max", "max_ns"),
  timing("Total", "total_ns"),
  { title: "Type", class: "short", cell: (g) => g.type },
  { title: "Name", class: "wide", cell: (g) => h("a", { title: g.name, ...linkTo({ marker: g.name }) }, g.name) },
];

const columns = [
  { title: "Time", cell: (m) => format.preciseTime(m.time) },
  { title: "Session", class: "number", cell: (m) => m.session },
  { title: "Thread", class: "short", cell: (m) => m.thread?.name || m.thread?.id },
  { title: "Duration", class: "number", cell: markerLength },
  { title: "Name", class: "short", cell: markerName },
  { title: "Details", class: "wide", cell: markerDetails },
];

export default {
  title: "Markers",
  controls: [
    field("Containing", "grep", { type: "search", placeholder: "text in any field" }),
    field("At least", "min-duration", { size: 7, placeholder: "100ms" }),
  ],
  query: () => query([...eventParams, "marker", "grep", "min-duration"], { limit: most }),
  async load(ask, asked) {
    const [groups, markers] = await Promise.all([ask("markers", `${asked}&summary`), ask("markers", asked)]);
    if (!markers.length) return nothing("markers", "Markers are requests, log lines and other events. They come from the recorder, or from an imported timeline.");
    const note = markers.length === most ? `The latest ${format.number(most)}. Drag a range on the chart, or pick a name, for others.` : "Newest first.";
    return [
      h("div", { class: "upper" }, table("Markers by name", groupColumns, groups)),
      h("p", { class: "quiet" }, note),
      h("div", { class: "lower" }, table("Markers", columns, markers.toReversed())),
    ];
  },
};
