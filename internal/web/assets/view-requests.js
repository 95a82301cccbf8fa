// Requests: their latency, rate and errors, and the slowest of them.
import { h } from "./dom.js";
import { choice, field } from "./fields.js";
import { preciseTime } from "./format.js";
import { nothing } from "./region.js";
import { table } from "./table.js";
import { toParam } from "./times.js";
import { sparkline, TrackView } from "./tracks.js";
import { eventParams, get, go, linkTo, query, without } from "./url.js";

/** @typedef {import("./tracks.js").Tracks} Tracks */
/** @typedef {{name: string, cells: string[], trend: number[], unfinished?: string}} Route */
/** @typedef {{id: string, name: string, start: string, duration_ns: number, took: string, details: string, failed: boolean, explained: boolean}} Slow */

/**
 * @typedef {object} Requests
 * @property {string} summary
 * @property {string} [unfinished]
 * @property {string} [note]
 * @property {Tracks} over_time
 * @property {Tracks} distribution
 * @property {string[]} durations
 * @property {number[]} [chosen]
 * @property {Route[]} routes
 * @property {string} [routes_note]
 * @property {Slow[]} slowest
 */

/** @type {string[]} */
let durations = [];

/** @type {TrackView} */
const overTime = new TrackView("latency", "Latency, rate and errors over time", {
  onSelect: (first, end) => go({ since: toParam(overTime.timeOf(first)), until: toParam(overTime.timeOf(end)) }),
  onClear: () => go(without("since", "until")),
});

const distribution = new TrackView("distribution", "Distribution of durations", {
  onSelect: (first, end) => go({ "min-duration": durations[first], "max-duration": durations[end] }),
  onClear: () => go(without("min-duration", "max-duration")),
});

/** @type {Record<string, (a: Slow, b: Slow) => number>} ties stay the slowest first */
const orders = {
  start: (a, b) => Date.parse(b.start) - Date.parse(a.start),
  route: (a, b) => a.name.localeCompare(b.name),
};

const sortable = (/** @type {string} */ title, /** @type {string} */ order) => ({
  title,
  heading: h("a", { id: `by-${order || "duration"}`, ...linkTo({ order }) }, title),
  sorted: get("order") === order && (order === "route" ? "ascending" : "descending"),
});

const routeColumns = [
  { title: "Route", class: "wide name", cell: (/** @type {Route} */ r) => [h("a", { title: r.name, ...linkTo({ route: r.name }) }, r.name), r.unfinished && [" ", h("span", { class: "bad" }, r.unfinished)]] },
  ...["Count", "Rate", "Errors", "p50", "p99", "Max"].map((title, i) => ({
    title,
    class: "number",
    cell: (/** @type {Route} */ r) => h("span", { class: title === "Errors" && r.cells[i] !== "0" && "bad" }, r.cells[i]),
  })),
  { title: "p99 over time", class: "trend", cell: (/** @type {Route} */ r) => sparkline(r.trend) },
];

/** @param {Slow[]} slowest */
function slowTable(slowest) {
  /** @type {{title: string, class?: string, cell: (r: Slow) => unknown}[]} */
  const columns = [
    { ...sortable("Duration", ""), class: "number", cell: (r) => r.took },
    { ...sortable("Start", "start"), cell: (r) => preciseTime(r.start) },
    { ...sortable("Route", "route"), class: "short name", cell: (r) => h("a", { title: `Explain ${r.id}`, ...linkTo({ request: r.id }) }, r.name) },
    { title: "Trace", cell: (r) => (r.explained ? "yes" : h("span", { class: "quiet" }, "no")) },
    { title: "Details", class: "wide", cell: (r) => h("span", { class: r.failed && "bad", title: r.details }, r.details) },
  ];
  return table("The slowest requests", columns, Object.hasOwn(orders, get("order")) ? slowest.toSorted(orders[get("order")]) : slowest, 25);
}

function noneListed() {
  const bounds = ["min-duration", "max-duration"];
  return bounds.some(get)
    ? h("h3", {}, "None is listed with such a duration. ", h("a", { id: "any-duration", ...linkTo(without(bounds)) }, "Show any"))
    : h("h3", {}, "None is left to list.");
}

export default {
  title: "Requests",
  controls: [
    choice("Show", "failed", { "": "All", true: "Failed" }),
    field("Containing", "grep", { type: "search", placeholder: "text in any field" }),
    field("At least", "min-duration", { size: 6, placeholder: "100ms" }),
    field("under", "max-duration", { size: 6, placeholder: "1s" }),
    choice("List", "spans", { "": "Requests", true: "Spans too" }),
    choice("Sort by", "order", { "": "Duration", start: "Start", route: "Route" }),
  ],
  path: () => `requests?${query([...eventParams, "route", "failed", "spans", "grep", "min-duration", "max-duration"])}`,
  looks: () => get("order"),
  /** @param {Requests | null} r */
  draw(r) {
    if (!r) return nothing("requests", "Requests come from the recorder's Middleware and Begin, or from the intervals of an imported timeline.");
    ({ durations } = r);
    return [
      h("p", { id: "request-summary" }, h("b", {}, r.summary), " ", r.unfinished && [h("span", { class: "bad" }, r.unfinished), " "], h("span", { class: "quiet" }, r.note)),
      r.over_time.steps > 0 && h("div", { class: "pictures" },
        h("div", {}, overTime.show(r.over_time), h("p", { class: "keys" }, "Each has its own scale. Drag to select a range.")),
        h("div", {}, distribution.show(r.distribution, r.chosen), h("p", { class: "keys" }, "Drag to list the requests that took so long."))),
      h("div", { id: "routes" }, table("Routes", routeColumns, r.routes, 8), r.routes_note && h("p", { class: "quiet" }, r.routes_note)),
      r.slowest.length === 0 ? noneListed() : [
        h("h3", {}, `The slowest ${r.slowest.length} `, h("span", { class: "quiet" }, "Pick one to see where its time went.")),
        h("div", { id: "slowest" }, slowTable(r.slowest)),
      ],
    ];
  },
};
