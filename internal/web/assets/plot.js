// Bars over time, of which a pointer or the keys select a range.
import { clamp, fill, h, onKeys, svg } from "./dom.js";
import { preciseTime, time } from "./format.js";

const top = 8;
const axis = 20;
const second = 1e3, minute = 60e3, hour = 3600e3, day = 86400e3;
const tickSteps = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14, 30, 90, 365, 3650, 36500].map((n) => n * day),
];

function ticks(start, end, most) {
  const step = tickSteps.find((step) => (end - start) / step <= most) ?? tickSteps.at(-1);
  const zone = new Date(start).getTimezoneOffset() * minute;
  const [from, to] = step >= day ? [0, 10] : step >= minute ? [end - start > day ? 5 : 11, 16] : [11, step >= second ? 19 : 23];
  const all = [];
  for (let at = Math.ceil((start - zone) / step) * step + zone; at < end; at += step) all.push({ at, text: preciseTime(at).slice(from, to) });
  return all;
}

export class Plot {
  #listeners;
  #picture = svg("svg", { "aria-hidden": "true" });
  #data;
  #steps; // across the picture, of which the last may have no bar
  #selected;
  #base;
  #cursor = null; // a step
  #anchor = null; // the other end of a range that is being chosen

  constructor(listeners) {
    this.#listeners = listeners;
    const move = (to) => (event) => {
      const from = this.#cursor ?? 0;
      this.#point(to(from), event.shiftKey ? (this.#anchor ?? from) : null);
    };
    const isDragging = (event) => this.element.hasPointerCapture(event.pointerId);
    this.element = h("div", {
      id: "plot",
      tabindex: 0,
      role: "application",
      "aria-label": "Chart over time",
      "aria-describedby": "chart-keys",
      onpointerdown: (event) => {
        if (event.button !== 0) return;
        this.element.setPointerCapture(event.pointerId);
        this.#point(this.#stepAt(event), this.#stepAt(event));
      },
      onpointermove: (event) => this.#point(this.#stepAt(event), isDragging(event) ? this.#anchor : null),
      // A click that does not move only gives the chart the focus.
      onpointerup: () => (this.#anchor === null || this.#anchor === this.#cursor ? this.#point(this.#cursor, null) : this.#commit()),
      onpointerleave: () => this.#point(null, null),
      onfocus: () => this.#point(this.#cursor ?? 0, this.#anchor),
      onblur: () => this.#point(null, null),
      onkeydown: onKeys({
        ArrowLeft: move((i) => i - 1),
        ArrowRight: move((i) => i + 1),
        PageUp: move((i) => i - 10),
        PageDown: move((i) => i + 10),
        Home: move(() => 0),
        End: move(() => Infinity),
        Enter: () => this.#commit(),
        Escape: () => (this.#anchor === null ? listeners.onClear() : this.#point(this.#cursor, null)),
      }),
    }, this.#picture);
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  // setData takes times in milliseconds. A height of null means that nothing was recorded.
  setData(data) {
    const bars = data.heights.length;
    this.#data = data;
    this.#steps = clamp(Math.ceil((data.end - data.start) / data.step), bars, Math.max(2 * bars, 240));
    this.#point(null, null);
  }

  setRanges(selected, base) {
    [this.#selected, this.#base] = [selected, base];
    this.#draw();
  }

  #timeOf = (step) => this.#data.start + step * this.#data.step;

  #stepAt(event) {
    const { left, width } = this.element.getBoundingClientRect();
    return clamp(Math.floor(((event.clientX - left) / width) * this.#steps), 0, this.#steps - 1);
  }

  // chosen returns the times of the steps from the anchor to the cursor.
  #chosen() {
    const ends = [this.#cursor, this.#anchor ?? this.#cursor];
    return [this.#timeOf(Math.min(...ends)), this.#timeOf(Math.max(...ends) + 1)];
  }

  #commit() {
    if (this.#cursor === null) return;
    const range = this.#chosen();
    this.#point(this.#cursor, null);
    this.#listeners.onSelect(...range);
  }

  #point(cursor, anchor) {
    this.#cursor = cursor === null ? null : clamp(cursor, 0, this.#steps - 1);
    this.#anchor = anchor;
    this.#listeners.onRead(cursor === null ? "" : this.#describe());
    this.#draw();
  }

  #describe() {
    const { heights, events, format, step } = this.#data;
    const [from, to] = this.#chosen();
    const show = step < second ? preciseTime : time;
    if (this.#anchor !== null) return `${show(from)} to ${show(to)}`;
    const height = heights[this.#cursor] ?? null;
    const here = events.filter((event) => event.at >= from && event.at < to).map((event) => event.text);
    return [show(from), height === null ? "nothing recorded" : format(height), ...here.slice(0, 2), here.length > 2 && `${here.length - 2} more`].filter(Boolean).join(" · ");
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.#data || !width) return;
    const { start, heights, events, format } = this.#data;
    const end = this.#timeOf(this.#steps);
    const floor = height - axis;
    const x = (moment) => clamp(((moment - start) / (end - start)) * width, 0, width);
    const highest = heights.reduce((most, v) => (v > most ? v : most), 0);
    const barWidth = width / this.#steps;
    const selected = this.#anchor === null ? this.#selected : this.#chosen();

    const bars = { inside: "", outside: "" };
    heights.forEach((v, i) => {
      if (v === null) return;
      const middle = this.#timeOf(i + 0.5);
      const tall = Math.max((Number(v) / Number(highest || 1)) * (floor - top - 10), 1);
      bars[!selected || (middle >= selected[0] && middle < selected[1]) ? "inside" : "outside"] +=
        `M${i * barWidth} ${floor}v${-tall}h${barWidth > 3 ? barWidth - 1 : barWidth}v${tall}z`;
    });
    const band = (range, name, text) =>
      range && [
        svg("rect", { class: name, x: x(range[0]), width: Math.max(x(range[1]) - x(range[0]), 1), y: 0.5, height: floor }),
        text && svg("text", { x: x(range[1]) - 5, y: 13, "text-anchor": "end" }, text),
      ];
    // Each pixel has at most one mark of a sort, and starts that would run together have none.
    const marks = (isCrash) => {
      const inSight = events.filter((event) => Boolean(event.isCrash) === isCrash && event.at >= start && event.at <= end);
      return [...new Set(inSight.map((event) => Math.min(Math.round(x(event.at)), width - 5) + 0.5))];
    };
    const [starts, crashes] = [marks(false), marks(true)];
    const lines = (all) => (all.length > width / 20 ? "" : all.map((at) => `M${at} ${top}V${floor}`).join(""));
    const pointers = (all) => all.map((at) => `M${at} ${floor}l4 6h-8z`).join("");

    fill(
      this.#picture,
      band(this.#base, "base", "base"),
      band(selected, "selected", this.#base && "selection"),
      svg("path", { class: "rule", d: `M0 ${floor + 0.5}H${width}M0 ${top + 9.5}H${width}` }),
      Object.entries(bars).map(([name, d]) => svg("path", { class: name, d })),
      svg("path", { class: "start", d: starts.length > width / 10 ? "" : lines(starts) + pointers(starts) }),
      svg("path", { class: "crash", d: lines(crashes) + pointers(crashes) }),
      this.#cursor !== null && band([this.#timeOf(this.#cursor), this.#timeOf(this.#cursor + 1)], "cursor"),
      svg("text", { x: 2, y: top + 5 }, format(highest)),
      svg("text", { x: 0, y: height - 2 }, preciseTime(start).slice(0, 10)),
      ticks(start, end, width / 110)
        .filter(({ at }) => x(at) > 110 && x(at) < width - 36)
        .map(({ at, text }) => [svg("path", { class: "rule", d: `M${x(at)} ${floor}v5` }), svg("text", { x: x(at), y: height - 2, "text-anchor": "middle" }, text)]),
    );
  }
}
