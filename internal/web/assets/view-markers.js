// Markers: a summary by name, and the latest ones.
import { h } from "./dom.js";
import { field } from "./fields.js";
import * as format from "./format.js";
import { nothing } from "./region.js";
import { table } from "./table.js";
import { eventParams, linkTo, query } from "./url.js";

export const markerName = (m) => h("span", { class: m.type === "Log" && `level-${m.name.toLowerCase().match(/^(warn|error)|$/)[0]}`, title: m.name }, m.name);

// markerDetails opens to the fields and the stack.
export function markerDetails(m) {
  const show = (value) => (typeof value === "object" ? JSON.stringify(value, (_, v) => (typeof v === "bigint" ? String(v) : v)) : String(value));
  const lines = [...Object.entries(m.data ?? {}).map(([key, value]) => `${key}: ${show(value)}`), ...(m.stack ?? []).toReversed().map((name) => `  at ${name}`)];
  const parent = typeof m.data?.part_of === "string" && h("a", linkTo({ view: "requests", request: m.data.part_of }), "Explain what it is part of");
  return lines.length ? h("details", {}, h("summary", {}, m.text || "more"), h("pre", {}, lines.join("\n")), parent) : m.text;
}

const groupColumns = [
  ...["Count", "p50", "p99", "Max", "Total"].map((title, i) => ({ title, class: "number", cell: (g) => g[i] !== "-" && g[i] })),
  { title: "Type", class: "short", cell: (g) => g[5] !== "-" && g[5] },
  { title: "Name", class: "wide name", cell: (g) => h("a", { title: g[6], ...linkTo({ marker: g[6] }) }, g[6]) },
];

const columns = [
  { title: "Time", class: "untitled", cell: (m) => format.preciseTime(m.time) },
  { title: "Session", class: "number", cell: (m) => m.session },
  { title: "Thread", class: "short", cell: (m) => m.thread?.name || m.thread?.id },
  { title: "Duration", class: "number untitled", cell: (m) => (m.request ? h("a", { title: "Explain it", ...linkTo({ view: "requests", request: m.request }) }, m.length) : m.length || null) },
  { title: "Name", class: "short name", cell: markerName },
  { title: "Details", class: "wide", cell: markerDetails },
];

export default {
  title: "Markers",
  controls: [
    field("Containing", "grep", { type: "search", placeholder: "text in any field" }),
    field("At least", "min-duration", { size: 7, placeholder: "100ms" }),
    field("under", "max-duration", { size: 7, placeholder: "1s" }),
  ],
  path: () => `markers?${query([...eventParams, "marker", "grep", "min-duration", "max-duration"])}`,
  draw(markers) {
    if (!markers) return nothing("markers", "Markers are requests, log lines and other events. They come from the recorder, or from an imported timeline.");
    return [
      h("div", { class: "upper" }, table("Markers by name", groupColumns, markers.groups ?? [])),
      h("p", { class: "quiet" }, markers.note),
      h("div", { class: "lower" }, table("Markers", columns, markers.latest)),
    ];
  },
};
