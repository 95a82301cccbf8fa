// The arithmetic of pictures over time.

/** @typedef {[since: number, until: number]} Range in milliseconds */

/**
 * barsPath outlines bars in a box that is 1 wide for each, and 1 high.
 * @param {number[]} heights from 0 to 1
 * @param {number} least the height of anything above 0
 */
export const barsPath = (heights, least) => heights.map((height, i) => (height > 0 ? `M${i} 1v${-Math.max(height, least)}h1V1z` : "")).join("");

/**
 * runs joins the neighbours that are equal.
 * @template T
 * @param {T[]} values
 */
export function runs(values) {
  /** @type {{value: T, first: number, end: number}[]} */
  const all = [];
  for (const [i, value] of values.entries()) {
    const last = all.at(-1);
    if (last && last.value === value) last.end++;
    else all.push({ value, first: i, end: i + 1 });
  }
  return all;
}

/**
 * zoomed scales a range about a point, which stays in its place. Its ends are whole milliseconds, and differ.
 * @param {Range} range
 * @param {number} factor below 1 to see less
 * @param {number} about a share of the range
 * @returns {Range}
 */
export function zoomed([since, until], factor, about) {
  const length = Math.max((factor > 1 ? Math.ceil : Math.floor)((until - since) * factor), 1);
  const start = Math.max(Math.round(since + about * (until - since - length)), 1);
  return [start, start + length];
}

/**
 * panned moves a range by a share of its length, and by a millisecond at least.
 * @param {Range} range
 * @param {number} share
 * @returns {Range}
 */
export function panned([since, until], share) {
  const by = Math.sign(share) * Math.ceil(Math.abs(share) * (until - since));
  return [since + by, until + by];
}
