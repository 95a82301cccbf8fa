// Lets a pointer or the keys choose a range of the equal steps across an element.
import { clamp, onKeys } from "./dom.js";

/**
 * @typedef {object} Listeners
 * @property {() => void} onMove of the cursor or the anchor
 * @property {(first: number, end: number) => void} [onSelect] gets the first step, and the one after the last
 * @property {() => void} [onClear]
 * @property {(event: PointerEvent) => void} [onClick] of a pointer that stayed in one step
 */

export class Brush {
  steps = 1;
  /** @type {number | null} */ cursor = null;
  /** @type {number | null} the other end of a range that is being chosen */ anchor = null;
  #element;
  #listeners;

  /**
   * @param {HTMLElement} element
   * @param {Listeners} listeners
   */
  constructor(element, listeners) {
    this.#element = element;
    this.#listeners = listeners;
    const move = (/** @type {number} */ by) => (/** @type {KeyboardEvent} */ event) => {
      const from = this.cursor ?? 0;
      this.point(from + by, event.shiftKey ? (this.anchor ?? from) : null);
    };
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      element.setPointerCapture(event.pointerId);
      this.point(this.#stepAt(event), this.#stepAt(event));
    });
    element.addEventListener("pointermove", (event) => this.point(this.#stepAt(event), element.hasPointerCapture(event.pointerId) ? this.anchor : null));
    element.addEventListener("pointerup", (event) => {
      if (this.anchor !== null && this.anchor !== this.cursor) return this.#commit();
      this.point(this.cursor, null);
      return event.button === 0 && listeners.onClick?.(event);
    });
    for (const name of ["pointerleave", "pointercancel", "blur"]) element.addEventListener(name, () => this.point(null, null));
    element.addEventListener("focus", () => this.point(this.cursor ?? 0, this.anchor));
    element.addEventListener("keydown", onKeys({
      ArrowLeft: move(-1),
      ArrowRight: move(1),
      PageUp: move(-10),
      PageDown: move(10),
      Home: move(-Infinity),
      End: move(Infinity),
      Enter: () => this.#commit(),
      Escape: () => (this.anchor === null ? listeners.onClear?.() : this.point(this.cursor, null)),
    }));
  }

  /** range returns the first step from the anchor to the cursor, and the one after the last. */
  range() {
    const ends = [this.cursor ?? 0, this.anchor ?? this.cursor ?? 0];
    return /** @type {[number, number]} */ ([Math.min(...ends), Math.max(...ends) + 1]);
  }

  /** @param {number} steps of new data */
  reset(steps) {
    this.steps = steps;
    this.point(this.cursor, null);
  }

  /**
   * @param {number | null} cursor
   * @param {number | null} anchor
   */
  point(cursor, anchor) {
    this.cursor = cursor === null ? null : clamp(cursor, 0, this.steps - 1);
    this.anchor = this.#listeners.onSelect ? anchor : null;
    this.#element.classList.toggle("choosing", this.anchor !== null);
    this.#listeners.onMove();
  }

  /** @param {PointerEvent} event */
  #stepAt(event) {
    const { left, width } = this.#element.getBoundingClientRect();
    return clamp(Math.floor(((event.clientX - left) / width) * this.steps), 0, this.steps - 1);
  }

  #commit() {
    if (this.cursor === null) return;
    const range = this.range();
    this.point(this.cursor, null);
    this.#listeners.onSelect?.(...range);
  }
}
