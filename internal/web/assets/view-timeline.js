// All that the selection recorded, on one axis that can be zoomed.
import { h, keys, onKeys } from "./dom.js";
import { nothing } from "./region.js";
import { panned, zoomed } from "./shapes.js";
import { toParam } from "./times.js";
import { TrackView } from "./tracks.js";
import { go, query, stackParams, without } from "./url.js";

/** @typedef {import("./shapes.js").Range} Range */

const wheelRest = 150;

/** @type {TrackView} */
const view = new TrackView("timeline", "Timeline", {
  onSelect: (first, end) => show([view.timeOf(first), view.timeOf(end)]),
  onClear: () => go(without("since", "until")),
});
view.element.setAttribute("aria-describedby", "timeline-keys");

/** @type {Range | undefined} the range that is wanted, until it is drawn */
let wanted;
let timer = 0;

/** @returns {Range} */
const drawn = () => [view.timeOf(0), view.timeOf(view.brush.steps)];

/**
 * show moves the picture at once, and asks for the range once the hand has come to rest.
 * @param {Range} range
 * @param {number} rest milliseconds
 */
function show([since, until], rest = 0) {
  if (!view.element.isConnected) return;
  const [start, end] = drawn();
  wanted = [since, until];
  view.preview((since - start) / (end - start), (until - start) / (end - start));
  clearTimeout(timer);
  const select = () => go({ since: toParam(since), until: toParam(until) });
  if (rest) timer = window.setTimeout(select, rest);
  else select();
}

const zoom = (/** @type {number} */ factor) => () => {
  const { cursor, steps } = view.brush;
  show(zoomed(wanted ?? drawn(), factor, cursor === null ? 0.5 : (cursor + 0.5) / steps));
};
const pan = (/** @type {number} */ share) => () => show(panned(wanted ?? drawn(), share));

view.element.addEventListener("keydown", onKeys({ "+": zoom(0.5), "=": zoom(0.5), "-": zoom(2), ",": pan(-0.25), ".": pan(0.25) }));
view.element.addEventListener("wheel", (event) => {
  const { left, width } = view.element.getBoundingClientRect();
  const range = wanted ?? drawn();
  if (event.ctrlKey) show(zoomed(range, Math.exp(event.deltaY / 300), (event.clientX - left) / width), wheelRest);
  else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(panned(range, (event.deltaX || event.deltaY) / width), wheelRest);
  else return;
  event.preventDefault();
}, { passive: false });

const button = (/** @type {string} */ text, /** @type {() => void} */ onclick) => h("button", { onclick }, text);

export default {
  title: "Timeline",
  controls: [
    h("span", { class: "bar buttons" }, button("Zoom in", zoom(0.5)), button("Zoom out", zoom(2)), button("Earlier", pan(-0.25)), button("Later", pan(0.25))),
    keys("timeline-keys", "Drag, [Ctrl]-scroll or [+] [-] zooms, [,] [.] moves, [Esc] shows all. A click explains a request"),
  ],
  path: () => `timeline?${query(stackParams)}`,
  /** @param {(import("./tracks.js").Tracks & {caption: string}) | null} timeline */
  draw(timeline) {
    wanted = undefined;
    if (!timeline) return nothing("records", "Widen it, or pick another session.");
    return [view.show(timeline), h("p", { class: "quiet caption" }, timeline.caption)];
  },
};
