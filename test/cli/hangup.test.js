import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { lacksProgram } from "../support/needs.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";

test("a run whose terminal is closed goes on to its end and exits with 0", {
  skip: lacksProgram("tmux", "-V"),
  timeout: 60_000,
}, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("127.0.0.1");
  s.write("list.txt", site.urls(15));
  s.write("run.sh", ["trap : HUP", '"$@" list.txt -o out --delay 100ms', "echo $? > tmp && mv tmp code"]);
  const tmux = (...args) => assert.equal(spawnSync("tmux", ["-S", "tmux", ...args], { cwd: s.home }).status, 0);
  const until = async (holds) => {
    while (!holds()) await setTimeout(20, undefined, { signal: t.signal });
  };
  tmux("-f", "/dev/null", "new-session", "-d", "sh", "run.sh", process.execPath, MAIN);
  await until(() => site.requests.length > 0);
  tmux("kill-window");
  await until(() => existsSync(join(s.home, "code")));
  assert.deepEqual([readFileSync(join(s.home, "code"), "utf8"), (await s.status()).ok], ["0\n", 15]);
});
