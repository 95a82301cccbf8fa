import assert from "node:assert/strict";
import { test } from "node:test";
import { localise } from "../assets/format.js";
import { waitAfter } from "../assets/live.js";
import { ticks } from "../assets/plot.js";

process.env.TZ = "Asia/Kolkata";

test("the times in a sentence are shown in the reader's zone", () => {
  assert.equal(localise("from 2020-01-01T00:00:05Z to 2020-01-01T20:00:00.250Z."), "from 2020-01-01 05:30:05 to 2020-01-02 01:30:00.250.");
});

test("ticks are round in the reader's zone", () => {
  const start = Date.parse("2020-01-01T00:00:00Z");
  assert.deepEqual(ticks(start, start + 3 * 3600e3, 4).map((tick) => tick.text), ["06:00", "07:00", "08:00"]);
});

test("slow answers are asked for less often", () => {
  assert.deepEqual([10, 3000].map(waitAfter), [2000, 15000]);
});
