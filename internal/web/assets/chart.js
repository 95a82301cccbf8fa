// The chart over time: what it asks for, and what surrounds its plot.
import { $, fill, h, keys } from "./dom.js";
import * as format from "./format.js";
import { Plot } from "./plot.js";
import { Region } from "./region.js";
import { momentOf, toParam } from "./times.js";
import { allTime, baseParams, get, go, linkTo, query, stackParams, without } from "./url.js";

export const chartRegion = new Region($("chart"));
const heading = h("h2");
const readout = h("span", { id: "chart-readout", class: "quiet readout", "aria-live": "polite" });
const legend = h("span", { class: "bar legend" });
const actions = h("span", { class: "bar pushed" });
const hint = keys("chart-keys", "Drag to select, or [←] [→] with [Shift], then [Enter]");

const bar = h("div", { class: "bar" });

const plot = new Plot({
  onRead: (text) => fill(readout, text),
  onSelect: (since, until) => go({ since: toParam(since), until: toParam(until) }),
  onClear: () => go(without("since", "until")),
});

// rangeOf returns the moments that two parameters name, with any open side far away.
const rangeOf = (since, until) => (get(since) || get(until) ? [momentOf(since) || -Infinity, momentOf(until) || Infinity] : null);

function drawRanges() {
  const selected = rangeOf("since", "until");
  const isZoomed = get("chart-since") || get("chart-until");
  const fits = get("chart-since") === get("since") && get("chart-until") === get("until");
  const hadFocus = actions.contains(document.activeElement);
  fill(
    actions,
    selected && !fits && h("a", linkTo({ "chart-since": get("since"), "chart-until": get("until") }), "Zoom to range"),
    isZoomed && h("a", linkTo(without("chart-since", "chart-until")), "Zoom out"),
    selected && h("a", linkTo(allTime), "All time"),
  );
  if (hadFocus) plot.element.focus();
  placeRanges();
}

// placeRanges is needed again as time passes, since an age such as 5m moves with it.
export function placeRanges() {
  plot.setRanges(rangeOf("since", "until"), get("view") === "diff" && baseParams.some(get) ? rangeOf("base-since", "base-until") : null);
}

const bases = { detail: "detail", summary: "summaries only", lost: "lost", nothing: "nothing" };

// charted is the measure that the chart and the views show.
export let charted;

const unusable = (text) => fill(bar, h("span", { class: "quiet" }, text), actions);

const chart = {
  isQuiet: true, // the view below has the same warnings
  path: () => `chart?${query([...stackParams, "function"], { since: get("chart-since"), until: get("chart-until") })}`,
  fail: (error) => unusable(`No chart: ${format.localise(error.message.split("\n")[0])}`), // and says what to do
  draw(series) {
    if (!(charted = series)) return unusable("No samples to chart.");
    fill(heading, series.title, series.function && ` in ${format.withoutFolders(series.function)}`, " ", h("span", { class: "quiet" }, series.caption));
    const seen = Object.keys(bases).filter((basis) => series.bars.some((b) => b.basis === basis));
    fill(legend, seen.join() !== "detail" && seen.map((basis) => h("span", {}, h("i", { class: basis }), bases[basis])));
    plot.setData(series);
    return [fill(bar, heading, readout, hint, legend, actions), plot.element];
  },
};

// showChart draws the whole history, and the selected range on top of it.
export function showChart() {
  drawRanges();
  chartRegion.show(chart);
}
