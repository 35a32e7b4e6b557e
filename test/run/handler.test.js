import assert from "node:assert/strict";
import { test } from "node:test";
import sharp from "sharp";
import { reply, routes } from "../support/answers.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

test("a handler that throws, hangs, spins or kills its thread costs its own row only", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  s.write(
    "handler.mjs",
    `import { writeFile } from "node:fs/promises";
    import { isMainThread } from "node:worker_threads";
    export default async ({ file, url, meta }) => {
      await new Promise((resolve) => setTimeout(resolve, 30));
      if (meta.act === "throw") throw new Error("not wanted");
      if (meta.act === "hang") await new Promise(() => {});
      if (meta.act === "exit") process.exit(1);
      for (const end = Date.now() + 60_000; meta.act === "spin" && Date.now() < end; );
      await writeFile(file, "small");
      return { meta: { isMainThread, seen: url.length > 0 } };
    };`,
  );
  const acts = ["throw", "hang", "exit", "spin", ...Array(12).fill("work")];
  const list = s.write("l.csv", ["url,act", ...site.urls(16).map((url, index) => `${url},${acts[index]}`)]);
  const { rows } = await s.get(list, [
    "--handler",
    "handler.mjs",
    "--threads",
    1,
    "--timeout",
    "1500ms",
    "--retries",
    0,
  ]);
  assert.deepEqual([errorsOf(rows.slice(0, 4)), s.files().length], [Array(4).fill("handler_failed"), 12]);
  assertStored(s, rows.slice(4), () => "small");
  assert.deepEqual(rows[4].meta, { act: "work", isMainThread: false, seen: true });
});

test("a handler that does not load is named before any request", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  for (const code of [undefined, "export default 1", "syntax error", "process.exit(1)"]) {
    if (code) s.write("handler.mjs", code);
    const ended = await s.get(site.url(), ["--handler", "handler.mjs"]);
    assert.deepEqual([ended.code, ended.stderr.includes("handler.mjs"), site.connections], [2, true, 0], ended.stderr);
  }
});

test("the shipped handler makes JPEGs and records the sizes", async (t) => {
  const s = await scene(t);
  const png = await sharp({ create: { width: 1024, height: 512, channels: 4, background: "red" } })
    .png()
    .toBuffer();
  const site = await s.web.site("a.test", routes({ "/p.png": reply(200, {}, png) }));
  const { rows } = await s.get(
    [site.url("/p.png"), site.url("/no-image")],
    ["--handler", "politeget/resize", "--layout", "tar"],
  );
  assert.deepEqual([rows[0].member, rows[1].error], ["000000000.jpg", "handler_failed"]);
  assert.deepEqual(rows[0].meta, { width: 256, height: 128, original_width: 1024, original_height: 512 });
});
