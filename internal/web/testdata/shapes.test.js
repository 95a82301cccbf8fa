import assert from "node:assert/strict";
import { test } from "node:test";
import { barsPath, panned, runs, zoomed } from "../assets/shapes.js";

test("a zoom keeps the point under the pointer in its place", () => {
  assert.deepEqual(zoomed([1000, 2000], 0.5, 0.2), [1100, 1600]);
  assert.deepEqual(zoomed([1100, 1600], 2, 0.2), [1000, 2000]);
});

test("a range never gets stuck at a millisecond, or vanishes", () => {
  assert.deepEqual(zoomed([1000, 1001], 0.5, 0.5), [1000, 1001]);
  assert.deepEqual(zoomed([1000, 1001], 1.01, 0), [1000, 1002]);
  assert.deepEqual(panned([1000, 1001], -0.25), [999, 1000]);
});

test("a step with nothing has no bar, and one with little can be seen", () => {
  assert.equal(barsPath([0, 0.001, 1], 0.04), "M1 1v-0.04h1V1zM2 1v-1h1V1z");
});

test("runs cover all steps", () => {
  assert.deepEqual(runs(["a", "a", "b", "a"]).map(({ value, first, end }) => `${value}${first}${end}`), ["a02", "b23", "a34"]);
});
