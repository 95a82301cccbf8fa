import assert from "node:assert/strict";
import { test } from "node:test";
import { fit, pathTo, subtree } from "./flame-graph.js";

test("a name loses its least telling parts first", () => {
  const name = "example.com/shop/cart.(*Store).Get.func1";
  assert.deepEqual([50, 30, 12, 5].map((room) => fit(name, room)), [name, "cart.(*Store).Get.func1", "Get.func1", "Get.…"]);
  assert.equal(fit("🔥🔥🔥🔥🔥🔥", 4), "🔥🔥🔥…");
});

test("callers and callees follow from the depths", () => {
  const frames = [0, 1, 2, 1, 2, 3, 2, 1].map((depth, index) => ({ depth, index }));
  assert.deepEqual(pathTo(frames, frames[6]).map((f) => f.index), [6, 3, 0]);
  assert.deepEqual(subtree(frames, frames[3]).map((f) => f.index), [3, 4, 5, 6]);
  assert.deepEqual(subtree(frames, frames[0]), frames);
});
