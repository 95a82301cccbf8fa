// The last moments of a session.
import { h, svg } from "./dom.js";
import * as format from "./format.js";
import { nothing } from "./region.js";
import { badge } from "./sessions.js";
import { amount, functionName, meter, table } from "./table.js";
import { allTime, linkTo, query, sessionParams, without } from "./url.js";
import { markerDetails, markerLength, markerName } from "./view-markers.js";

const endings = {
  running: "is still running, and was last seen",
  closed: "closed",
  panic: "panicked",
  signal: "was ended by a signal",
  fatal_error: "died of a fatal runtime error",
  unknown: "vanished, and was last seen",
};

const part = (title, ...content) => h("section", {}, h("h3", {}, title), content);
const before = (r, moment) => (new Date(r.ended) - new Date(moment) >= 1 ? `−${format.between(moment, r.ended)}` : "at the end");

function ending(r) {
  const { session: s, memory } = r;
  const notes = [
    r.cause === "unknown" && !r.crash && "It left no report: a signal, an OOM kill, os.Exit and power loss look alike.",
    r.cause === "unknown" && memory?.near_limit && "Its memory was near the limit, which suggests an OOM kill.",
    r.dropped > 0 && `The recorder could not write at least ${format.count(r.dropped, "record")}, so this may be incomplete.`,
    ...r.pauses.map((p) => `From ${before(r, p.start)} there is a gap: ${p.reason}.`),
  ];
  return h("header", { class: s.status },
    h("h2", {}, `Session ${s.id} of ${s.name} ${endings[r.cause]} at ${format.time(r.ended)}, after ${format.between(s.start, r.ended)} `, badge(s.status)),
    notes.filter(Boolean).map((note) => h("p", {}, note)),
    h("p", { class: "quiet" }, format.labels(s.labels)));
}

function crash(c) {
  const raised = c.raised_in && `Raised in ${c.raised_in}${c.usually_means ? `, which usually means ${c.usually_means}` : ""}.`;
  const blamed = c.stack.find((f) => f.function === c.function);
  return h("section", { class: "whole" },
    h("h3", {}, c.goroutine ? `Crash report, ${c.goroutine}` : "Crash report"),
    c.message && h("pre", { class: "bad" }, c.message),
    raised && h("p", {}, raised),
    c.stack.length > 0 && table("Stack, innermost first", [
      { title: "Function", class: "wide", cell: (f) => [f === blamed && [h("span", { class: "badge cause" }, "here"), " "], h("code", { title: f.function }, f.function)] },
      { title: "Source", class: "wide", cell: (f) => h("code", { class: "quiet", title: f.file }, `${f.file.split("/").slice(-2).join("/")}:${f.line}`) },
    ], c.stack),
    h("details", {}, h("summary", {}, "The whole report"), h("pre", {}, c.text)));
}

function hot(title, top, session) {
  const there = { ...allTime, ...without("view", "focus", "ignore", "thread"), session: session.id, kind: top.kind, type: top.type, since: top.since };
  return part([title, " ", h("span", { class: "quiet" }, format.value(top.total, top.unit)), " ", h("a", linkTo(there), "Flame graph")], table(title, [
    { title: "Own", class: "number", cell: (f) => amount(f.self, top.unit) },
    { title: "Share", class: "number", cell: (f) => meter(format.share(f.self, top.total)) },
    { title: "Function", class: "wide", cell: (f) => functionName(format.withoutFolders(f.name), { ...there, search: f.name }) },
  ], top.functions));
}

// sparkline draws levels from zero, so that a flat line looks flat.
function sparkline(points, end) {
  const start = Date.parse(points[0].time);
  const length = Math.max(Date.parse(end) - start, 1);
  const highest = points.reduce((most, p) => Math.max(most, Number(p.value)), 1);
  const steps = points.map((p) => `H${(100 * (Date.parse(p.time) - start)) / length}V${20 - (19 * Number(p.value)) / highest}`);
  return svg("svg", { class: "sparkline", viewBox: "0 0 102 20", preserveAspectRatio: "none", "aria-hidden": "true" }, svg("path", { d: `M0 20${steps.join("")}H102V20z` }));
}

function memory(r) {
  const rows = [
    { name: "resident", trend: r.memory?.rss, unit: "bytes", limit: r.memory?.limit },
    { name: "heap", trend: r.memory?.heap, unit: "bytes" },
    { name: "goroutines", trend: r.goroutines, unit: "count" },
  ].filter((row) => row.trend);
  return rows.length > 0 && part(`Memory over the last ${format.between(rows[0].trend.points[0].time, r.session.end)}`, table("Memory", [
    { title: "Counter", cell: (row) => row.name },
    { title: "First", class: "number", cell: (row) => amount(row.trend.points[0].value, row.unit) },
    { title: "Trend", class: "wide", cell: (row) => sparkline(row.trend.points, r.session.end) },
    { title: "Last", class: "number", cell: (row) => [amount(row.trend.points.at(-1).value, row.unit), row.limit && ` of ${format.value(row.limit, row.unit)}`] },
  ], rows));
}

const markers = (title, r, list) =>
  list.length > 0 && part(title, table(title, [
    { title: "Time", class: "number", cell: (m) => before(r, m.time) },
    { title: "Name", class: "short", cell: markerName },
    { title: "Details", class: "wide", cell: markerDetails },
    { title: "Duration", class: "number", cell: (m) => m.duration_ns !== undefined && markerLength(m) },
  ], list));

export default {
  title: "Postmortem",
  controls: [],
  query: () => query([...sessionParams, "since", "until"], { limit: 8 }),
  async load(ask, asked) {
    const r = await ask("postmortem", asked);
    if (!r) return nothing("crash", "Pick any session in the list to see its last moments.");
    const some = r.unfinished_count > r.unfinished.length ? ` (the oldest of ${format.number(r.unfinished_count)})` : "";
    return h("article", { class: "postmortem" },
      ending(r),
      r.crash && crash(r.crash),
      markers((r.cause === "running" ? "In progress" : "Never finished") + some, r, r.unfinished),
      r.cpu && hot(`Hottest in the last ${format.between(r.cpu.since, r.session.end)}`, r.cpu, r.session),
      memory(r),
      r.heap && hot("Heap in use, at the last collection", r.heap, r.session),
      markers("Last markers and log lines", r, r.markers));
  },
};
