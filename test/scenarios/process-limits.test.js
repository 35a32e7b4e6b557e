import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { MAIN } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

const skip = process.platform !== "linux" && "needs Linux";

test("more threads than descriptors allow become fewer, with one warning", { skip }, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("127.0.0.1");
  const get = [
    process.execPath,
    MAIN,
    s.write("list.txt", site.urls(4)),
    "-o",
    s.out,
    "--delay",
    0,
    "-n",
    16,
    "--threads",
    64,
  ];
  const { code, stderr } = await s.launch(["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", ...get]).ended;
  assert.deepEqual([code, stderr.match(/--threads is \d+ and not 64.*ulimit -n/g)?.length], [0, 1], stderr);
  assertStored(s, await s.manifest());
});

test("time in which the process is stopped does not count against a handler", { skip }, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("127.0.0.1");
  const handler = s.write("slow.mjs", [
    'import { writeSync } from "node:fs";',
    "export default async () => {",
    '  writeSync(1, "pid " + process.pid);',
    "  for (let step = 0; step < 5; step++) await new Promise((resolve) => setTimeout(resolve, 100));",
    "};",
  ]);
  const run = s.start(site.url(), ["--handler", handler, "--timeout", "2s"]);
  const pid = Number(await run.until(() => /pid (\d+)/.exec(run.stdout)?.[1]));
  process.kill(pid, "SIGSTOP");
  await sleep(4500);
  process.kill(pid, "SIGCONT");
  await run.ended;
  assertStored(s, await s.manifest());
});
