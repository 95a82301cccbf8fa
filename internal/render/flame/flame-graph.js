// Works the frames of a flame graph, on the page and in an exported picture: zoom, labels, the pointer
// and the keys. Names are only ever written to textContent, so they stay text.

/**
 * A frame. Its x and width are in any unit that all frames share.
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} detail
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 * @property {SVGGElement} element holds its rect
 */

/**
 * @typedef {object} Host
 * @property {() => number} width of the area, in pixels
 * @property {number} charWidth of a label, in pixels
 * @property {(frame: Frame) => void} onZoom is to call zoom, sooner or later
 * @property {(frame: Frame, isChosen: boolean) => void} onPoint is told which frame to describe
 */

/**
 * fit shortens a function's name to so many characters, and keeps its most telling part.
 * @param {string} name
 * @param {number} room
 */
export function fit(name, room) {
  const unqualified = name.length > room ? name.slice(name.lastIndexOf("/") + 1) : name;
  if (unqualified.length <= room) return unqualified;
  const characters = [...(unqualified.match(/\w+(?:\.func[\d.]+)?(?:-range\d+)*$/)?.[0] ?? unqualified)];
  return characters.length > room ? `${characters.slice(0, room - 1).join("")}…` : characters.join("");
}

/**
 * pathTo returns a frame and its callers, the innermost first.
 * @template {{depth: number}} T
 * @param {T[]} frames in depth-first order
 * @param {T} frame
 */
export function pathTo(frames, frame) {
  const path = [frame];
  for (let i = frames.indexOf(frame); i >= 0; i--) if (frames[i].depth < path[path.length - 1].depth) path.push(frames[i]);
  return path;
}

/**
 * subtree returns a frame and its callees.
 * @template {{depth: number}} T
 * @param {T[]} frames in depth-first order
 * @param {T} frame
 */
export function subtree(frames, frame) {
  const start = frames.indexOf(frame);
  const end = frames.findIndex((other, i) => i > start && other.depth <= frame.depth);
  return frames.slice(start, end < 0 ? undefined : end);
}

export class FlameGraph {
  #host;
  /** @type {Frame[]} */ #frames = [];
  /** @type {Frame[]} */ #inSight = [];
  /** @type {Frame | undefined} */ zoomed;
  /** @type {Frame | undefined} by a click or the keys */ chosen;

  /**
   * @param {SVGSVGElement} area holds the frames' elements
   * @param {Host} host
   */
  constructor(area, host) {
    this.#host = host;
    area.addEventListener("click", (event) => this.#enter(this.#frameAt(event)), true);
    area.addEventListener("mouseleave", (event) => event.target === area && this.#point(undefined));
  }

  /**
   * hover describes the frame that a pointer has come to.
   * @param {Event} event
   */
  hover(event) {
    this.#point(this.#frameAt(event));
  }

  /** @param {Event} event */
  #frameAt({ target }) {
    return this.#inSight.find(({ element }) => element === target || element === /** @type {Node} */ (target).parentNode);
  }

  /**
   * show takes new frames, in depth-first order.
   * @param {Frame[]} frames
   * @param {Frame} zoomed
   * @param {Frame} chosen
   */
  show(frames, zoomed = frames[0], chosen = zoomed) {
    this.#frames = frames;
    this.zoom(zoomed);
    this.#mark(chosen);
  }

  /**
   * zoom stretches a frame over the whole width.
   * @param {Frame | undefined} target
   */
  zoom(target = this.zoomed) {
    if (!target) return;
    this.zoomed = target;
    const above = pathTo(this.#frames, target).slice(1).toReversed();
    this.#inSight = [...above, ...subtree(this.#frames, target)];
    const inSight = new Set(this.#inSight);
    const pixels = this.#host.width();
    for (const frame of this.#frames) {
      const isAbove = frame.depth < target.depth;
      frame.element.classList.toggle("above", isAbove);
      if (frame.element.classList.toggle("hidden", !inSight.has(frame))) continue;
      this.#place(frame, isAbove ? 0 : (frame.x - target.x) / target.width, isAbove ? 1 : frame.width / target.width, pixels);
    }
  }

  /**
   * @param {Frame} frame
   * @param {number} x as a share of the area
   * @param {number} width likewise
   * @param {number} pixels of the area
   */
  #place({ element, name }, x, width, pixels) {
    const rect = /** @type {SVGRectElement} */ (element.querySelector("rect"));
    const least = element.classList.contains("match") ? 1.5 / Math.max(pixels, 1) : 0; // or it would not be seen
    rect.setAttribute("x", `${100 * x}%`);
    rect.setAttribute("width", `${100 * Math.max(width, least)}%`);
    element.querySelector("text")?.remove();
    const room = Math.floor((width * pixels - 4) / this.#host.charWidth);
    if (room < 4) return;
    const text = document.createElementNS("http://www.w3.org/2000/svg", "text");
    text.setAttribute("x", `${100 * x}%`);
    text.setAttribute("y", String(Number(rect.getAttribute("y")) + Number(rect.getAttribute("height")) / 2 + 4));
    text.setAttribute("dx", "3");
    text.textContent = fit(name, room);
    element.append(text);
  }

  /**
   * choose outlines a frame, and scrolls to it.
   * @param {Frame | undefined} frame
   */
  choose(frame) {
    if (!frame) return;
    this.#mark(frame);
    frame.element.scrollIntoView({ block: "nearest" });
  }

  /** nextMatch chooses the next frame that has the class "match", the widest first. */
  nextMatch() {
    const matches = this.#inSight.filter((frame) => frame.element.classList.contains("match")).toSorted((a, b) => b.width - a.width);
    this.choose(matches[(matches.findIndex((frame) => frame === this.chosen) + 1) % matches.length]);
  }

  /**
   * press does what a key stands for, if anything.
   * @param {KeyboardEvent} event
   */
  press(event) {
    const { chosen } = this;
    if (!chosen || event.altKey || event.ctrlKey || event.metaKey) return;
    const row = this.#inSight.filter((frame) => frame.depth === chosen.depth);
    const next = this.#inSight[this.#inSight.indexOf(chosen) + 1];
    const act = new Map([
      ["ArrowUp", () => this.choose(pathTo(this.#frames, chosen)[1])],
      ["ArrowDown", () => this.choose(next?.depth > chosen.depth ? next : undefined)],
      ["ArrowLeft", () => this.choose(row[row.indexOf(chosen) - 1])],
      ["ArrowRight", () => this.choose(row[row.indexOf(chosen) + 1])],
      ["Enter", () => this.#enter(chosen)],
      ["Escape", () => this.#enter(this.#frames[0])],
      ["n", () => this.nextMatch()],
    ]).get(event.key);
    if (!act) return;
    event.preventDefault();
    act();
  }

  /** @param {Frame | undefined} frame */
  #enter(frame) {
    if (!frame) return;
    this.#host.onZoom(frame);
    this.choose(frame);
  }

  /** @param {Frame} frame */
  #mark(frame) {
    this.chosen?.element.classList.remove("chosen");
    this.chosen = frame;
    frame.element.classList.add("chosen");
    this.#point(frame);
  }

  /** @param {Frame | undefined} frame */
  #point(frame = this.chosen) {
    if (frame) this.#host.onPoint(frame, frame === this.chosen);
  }
}
