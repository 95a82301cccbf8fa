// Draws tracks that share one axis: a timeline, latency, its distribution, or the states of a request.
import { Brush } from "./brush.js";
import { fill, h, svg } from "./dom.js";
import { preciseTime, time } from "./format.js";
import { ticks } from "./plot.js";
import { barsPath } from "./shapes.js";
import { go } from "./url.js";

/** @typedef {{from: number, to: number, lane?: number, text: string, class?: string, request?: string}} Span */
/** @typedef {{title: string, note: string, texts: string[], layers?: {class: string, heights: number[]}[], spans?: Span[]}} Track */

/**
 * An axis of times has a start and a step, and any other the words for the edges of its steps.
 * @typedef {{steps: number, start?: number, step?: number, edges?: string[], tracks: Track[], bands?: Span[]}} Tracks
 */

const laneHeight = 18;
const tickWidth = 100;

const percent = (/** @type {number} */ share) => `${100 * share}%`;
const across = (/** @type {number} */ from, /** @type {number} */ to) => ({ left: `min(${percent(from)}, 100% - 2px)`, width: percent(to - from) });

/**
 * bars draws layers of heights from 0 to 1.
 * @param {{class: string, heights: number[]}[]} layers
 * @param {string} name its class
 */
const bars = (layers, name) =>
  svg("svg", { class: name, viewBox: `0 0 ${layers[0].heights.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    layers.map((layer) => svg("path", { class: layer.class, d: barsPath(layer.heights, 0.04) })));

/**
 * sparkline draws levels from zero, so that a flat line looks flat.
 * @param {(number | bigint)[]} levels
 */
export function sparkline(levels) {
  const highest = Math.max(...levels.map(Number), 1);
  return bars([{ class: "plain", heights: levels.map((level) => Number(level) / highest) }], "sparkline");
}

/** @param {Track} track */
function lane({ layers, spans = [] }) {
  if (layers) return h("div", { class: "lane" }, bars(layers, "moving"));
  const lanes = Math.max(0, ...spans.map((span) => span.lane ?? 0)) + 1;
  return h("div", { class: "lane", style: { height: `${lanes * laneHeight + 1}px` } }, h("div", { class: "moving" }, spans.map((span) => {
    const style = { ...across(span.from, span.to), top: `${(span.lane ?? 0) * laneHeight}px` };
    return h("span", { class: `span ${span.class ?? ""}`, style, title: span.text, "data-request": span.request }, span.to - span.from > 0.03 && span.text);
  })));
}

/** @param {PointerEvent} event */
function explainSpan({ clientX, clientY }) {
  const request = document.elementFromPoint(clientX, clientY)?.getAttribute("data-request");
  if (request) go({ view: "requests", request });
}

export class TrackView {
  /** @type {Tracks} */ #data = { steps: 1, tracks: [] };
  /** @type {HTMLElement[]} */ #notes = [];
  #axis = h("div", { class: "axis", "aria-hidden": "true" });
  #readout = h("span", { class: "readout" });
  #cursor = h("div", { class: "cursor" });
  #spoken = h("span", { class: "spoken", "aria-live": "polite" });

  /**
   * @param {string} id
   * @param {string} label
   * @param {{onSelect?: (first: number, end: number) => void, onClear?: () => void}} listeners
   */
  constructor(id, label, listeners) {
    /** @type {HTMLElement} */
    this.element = h("div", { id, class: "tracks steady", tabindex: 0, role: "application", "aria-label": label });
    this.brush = new Brush(this.element, { ...listeners, onMove: () => this.#read(), onClick: explainSpan });
    new ResizeObserver(() => this.#drawAxis()).observe(this.element);
  }

  /**
   * @param {Tracks} data
   * @param {number[]} [chosen] the first step of a selection, and the one after its last
   */
  show(data, chosen) {
    this.#data = data;
    this.#notes = data.tracks.map(() => h("span", { class: "note" }));
    const band = (/** @type {Span} */ span) => h("div", { class: "band", style: across(span.from, span.to), title: span.text });
    fill(
      this.element,
      this.#axis,
      chosen && h("div", { class: "selected", style: across(chosen[0] / data.steps, chosen[1] / data.steps) }),
      h("div", { class: "bands moving" }, data.bands?.map(band)),
      data.tracks.map((track, i) => h("div", { class: "track" }, h("div", { class: "heading" }, h("b", { title: track.title }, track.title), this.#notes[i]), lane(track))),
      this.#cursor,
      this.#spoken,
    );
    this.preview(0, 1);
    this.#drawAxis();
    this.brush.reset(data.steps);
    return this.element;
  }

  /** @param {number} step */
  timeOf = (step) => (this.#data.start ?? 0) + step * (this.#data.step ?? 0);

  /**
   * preview stretches a part of the axis over the whole width, until there is finer data.
   * @param {number} from a share of the axis
   * @param {number} to likewise
   */
  preview(from, to) {
    this.element.style.setProperty("--preview", `scaleX(${1 / (to - from)}) translateX(${percent(-from)})`);
  }

  #drawAxis() {
    const { steps, edges } = this.#data;
    const most = Math.max(this.element.clientWidth / tickWidth, 2);
    const [start, end] = [this.timeOf(0), this.timeOf(steps)];
    const stride = Math.ceil(steps / most);
    /** @type {{share: number, text: string}[]} */
    const marks = edges
      ? edges.map((text, i) => ({ share: i / steps, text })).filter((_, i) => i % stride === 0)
      : ticks(start, end, most).map(({ at, text }) => ({ share: (at - start) / (end - start), text }));
    fill(this.#axis, marks.filter(({ share }) => share < 1 - 0.7 / most).map(({ share, text }) => h("span", { style: { left: percent(share) } }, text)), this.#readout);
  }

  #read() {
    const { cursor, anchor } = this.brush;
    const { steps, step = 0, edges, tracks, bands = [] } = this.#data;
    const [first, end] = this.brush.range();
    const edge = (/** @type {number} */ i) => edges?.[i] ?? (step < 1000 ? preciseTime : time)(this.timeOf(i));
    const pauses = bands.filter((band) => band.to * steps >= first && band.from * steps < end).map((band) => band.text);
    const where = cursor === null ? "" : [anchor === null && !edges ? edge(first) : `${edge(first)} to ${edge(end)}`, ...pauses.slice(0, 1)].join(" · ");
    const notes = tracks.map((track) => (cursor === null || anchor !== null ? track.note : track.texts[cursor]));
    for (const [i, note] of this.#notes.entries()) fill(note, notes[i]);
    fill(this.#readout, where).classList.toggle("left", first > steps / 2);
    fill(this.#spoken, cursor !== null && document.activeElement === this.element && [where, ...tracks.slice(0, 5).map((track, i) => `, ${track.title} ${notes[i]}`)]);
    this.#cursor.hidden = cursor === null;
    Object.assign(this.#cursor.style, across(first / steps, end / steps));
  }
}
