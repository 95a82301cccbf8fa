// Bars over time, of which a pointer or the keys select a range.
import { Brush } from "./brush.js";
import { clamp, fill, h, svg } from "./dom.js";
import { preciseTime, time } from "./format.js";
import { runs } from "./shapes.js";

const top = 8;
const axis = 20;
const second = 1e3, minute = 60e3, hour = 3600e3, day = 86400e3;
const tickSteps = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14, 30, 90, 365, 3650, 36500].map((n) => n * day),
];

export function ticks(start, end, most) {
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
  #brush;
  #selected;
  #base;

  constructor(listeners) {
    this.#listeners = listeners;
    this.element = h("div", { id: "plot", class: "steady", tabindex: 0, role: "application", "aria-label": "Chart over time", "aria-describedby": "chart-keys" }, this.#picture);
    this.#brush = new Brush(this.element, {
      onMove: () => this.#point(),
      onSelect: (...steps) => listeners.onSelect(...this.#timesOf(steps)),
      onClear: listeners.onClear,
    });
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  // setData takes times in milliseconds.
  setData(data) {
    this.#data = data;
    this.#brush.reset(data.bars.length);
  }

  setRanges(selected, base) {
    [this.#selected, this.#base] = [selected, base];
    this.#draw();
  }

  #timeOf = (step) => this.#data.start + step * this.#data.step;

  // timesOf goes back to the start of the first bar's profile, without which the range would not have it.
  #timesOf = ([first, end]) => [this.#timeOf(this.#data.bars[first].begins), this.#timeOf(end)];

  #point() {
    this.#listeners.onRead(this.#brush.cursor === null ? "" : this.#describe());
    this.#draw();
  }

  #describe() {
    const { bars, events, step } = this.#data;
    const { cursor, anchor } = this.#brush;
    const show = step < second ? preciseTime : time;
    if (anchor !== null) return this.#timesOf(this.#brush.range()).map(show).join(" to ");
    const [from, to] = [this.#timeOf(cursor), this.#timeOf(cursor + 1)];
    const here = events.filter((event) => event.at >= from && event.at < to).map((event) => event.text);
    return [show(from), bars[cursor].text, ...here.slice(0, 2), here.length > 2 && `${here.length - 2} more`].filter(Boolean).join(" · ");
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!this.#data || !width) return;
    const { start, events } = this.#data;
    const { cursor, anchor, steps } = this.#brush;
    const end = this.#timeOf(steps);
    const floor = height - axis;
    const x = (moment) => clamp(((moment - start) / (end - start)) * width, 0, width);
    const barWidth = width / steps;
    const selected = anchor === null ? this.#selected : this.#timesOf(this.#brush.range());

    const bars = { inside: "", outside: "", "inside summary": "", "outside summary": "" };
    this.#data.bars.forEach((bar, i) => {
      if (!bar.height) return;
      const middle = this.#timeOf(bar.begins + 0.5);
      const tall = Math.max(bar.height * (floor - top - 10), 1);
      bars[(!selected || (middle >= selected[0] && middle < selected[1]) ? "inside" : "outside") + (bar.basis === "summary" ? " summary" : "")] +=
        `M${i * barWidth} ${floor}v${-tall}h${barWidth > 3 ? barWidth - 1 : barWidth}v${tall}z`;
    });
    const strip = runs(this.#data.bars.map((bar) => bar.basis)).map(({ value, first, end }) =>
      svg("path", { class: `basis ${value}`, d: `M${first * barWidth} ${floor + 3}H${end * barWidth}` }));
    const band = (range, name, text) =>
      range && [
        svg("rect", { class: name, x: x(range[0]), width: Math.max(x(range[1]) - x(range[0]), 1), y: 0.5, height: floor }),
        text && svg("text", { x: x(range[1]) - 5, y: 13, "text-anchor": "end" }, text),
      ];
    // Each pixel has at most one mark of a sort, and starts that would run together have none.
    const marks = (isCrash) => {
      const inSight = events.filter((event) => Boolean(event.is_crash) === isCrash && event.at >= start && event.at <= end);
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
      strip,
      svg("path", { class: "start", d: starts.length > width / 10 ? "" : lines(starts) + pointers(starts) }),
      svg("path", { class: "crash", d: lines(crashes) + pointers(crashes) }),
      cursor !== null && band([this.#timeOf(cursor), this.#timeOf(cursor + 1)], "cursor"),
      svg("text", { x: 2, y: top + 5 }, this.#data.top),
      svg("text", { x: 0, y: height - 2 }, preciseTime(start).slice(0, 10)),
      ticks(start, end, width / 110)
        .filter(({ at }) => x(at) > 110 && x(at) < width - 36)
        .map(({ at, text }) => [svg("path", { class: "rule", d: `M${x(at)} ${floor}v5` }), svg("text", { x: x(at), y: height - 2, "text-anchor": "middle" }, text)]),
    );
  }
}
