import assert from "node:assert/strict";
import { test } from "node:test";
import { Feed } from "../assets/feed.js";

function newServer() {
  const server = { tag: "1", text: "a", isDown: false, computed: 0 };
  const feed = new Feed(async (path, { tag, signal }) => {
    signal.throwIfAborted();
    if (server.isDown) throw new Error("down");
    if (tag === server.tag) return null;
    server.computed++;
    return { tag: server.tag, text: server.text, answer: `${path} ${server.text}`, warnings: [] };
  });
  return { server, feed };
}

test("a renewal gives only an answer that differs", async () => {
  const { server, feed } = newServer();
  await feed.ask("top");
  assert.equal(await feed.renew(), undefined);
  server.tag = "2";
  assert.equal(await feed.renew(), undefined);
  assert.equal(await feed.renew(), undefined);
  assert.equal(server.computed, 2);
  Object.assign(server, { tag: "3", text: "b" });
  assert.equal((await feed.renew())?.reply?.answer, "top b");
});

test("only the latest question is answered, and a renewal never overtakes it", async () => {
  const { server, feed } = newServer();
  const outcomes = await Promise.all([feed.ask("m"), feed.ask("ma"), feed.ask("main"), feed.renew()]);
  assert.deepEqual(outcomes.map((outcome) => outcome?.reply?.answer), [undefined, undefined, "main a", undefined]);
  assert.equal(server.computed, 2);
});

test("a failure is told once, and so is the answer after it", async () => {
  const { server, feed } = newServer();
  await feed.ask("top");
  server.isDown = true;
  assert.equal((await feed.renew())?.error?.message, "down");
  assert.equal(await feed.renew(), undefined);
  server.isDown = false;
  assert.equal((await feed.renew())?.reply?.answer, "top a");
});
