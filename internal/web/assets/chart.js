// The chart over time: what it asks for, and what surrounds its plot.
import { $, fill, h, keys } from "./dom.js";
import * as format from "./format.js";
import { Plot } from "./plot.js";
import { Region } from "./region.js";
import { selectedSessions } from "./sessions.js";
import { momentOf, toParam } from "./times.js";
import { allTime, baseParams, get, go, linkTo, query, stackParams, without } from "./url.js";

const region = new Region($("chart"));
const heading = h("h2");
const readout = h("span", { id: "chart-readout", class: "quiet readout", "aria-live": "polite" });
const actions = h("span", { class: "bar pushed" });
const hint = keys("chart-keys", "Drag to select, or [←] [→] with [Shift], then [Enter]");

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
  plot.setRanges(selected, get("view") === "diff" && baseParams.some(get) ? rangeOf("base-since", "base-until") : null);
}

function eventsOf(series) {
  const began = series.starts.map((start) => ({
    at: Date.parse(start.at),
    text: `session ${start.session} ${start.restart ? "restarted" : "began"} ${format.labels(start.new_labels)}`.trim(),
  }));
  const crashes = selectedSessions().filter((s) => s.status === "crashed");
  return [...crashes.map((s) => ({ at: Date.parse(s.end), isCrash: true, text: `session ${s.id} crashed` })), ...began];
}

// showChart draws the whole history, and the selected range on top of it. It waits for the
// list of sessions, which has the crashes.
export function showChart(listed) {
  const asked = query([...stackParams, "function"], { since: get("chart-since"), until: get("chart-until"), points: 240 });
  drawRanges();
  region.show(asked, async (ask) => {
    const unusable = (text) => h("div", { class: "bar" }, h("span", { class: "quiet" }, text), actions);
    await listed;
    let series;
    try {
      series = await ask("series", asked);
    } catch (error) {
      if (error.name === "AbortError") throw error;
      return unusable(`No chart: ${error.message.split("\n")[0]}`); // the view below says what to do
    }
    const points = series.series[0]?.points;
    if (!points) return unusable("No samples to chart.");
    const perSecond = points.some((p) => p.rate);
    const step = format.duration(series.step_ns);
    const lastSeen = selectedSessions().reduce((most, s) => Math.max(most, Date.parse(s.end)), 0);
    fill(heading, format.title(series), series.function && ` in ${format.withoutFolders(series.function)}`, " ", h("span", { class: "quiet" }, series.averaged ? `average of each ${step}` : perSecond ? "per second" : `per ${step}`));
    plot.setData({
      start: Date.parse(points[0].time),
      end: Math.min(lastSeen, momentOf("chart-until") || Infinity),
      step: Number(series.step_ns) / 1e6,
      heights: points.map((p) => (p.empty ? null : perSecond ? (p.rate ?? 0) : p.value)),
      events: eventsOf(series),
      format: (v) => format.value(v, series.unit) + (perSecond ? "/s" : ""),
    });
    return [h("div", { class: "bar" }, heading, readout, hint, actions), plot.element];
  });
}
