// Makes the stored folders of a release, each killed half-way: node test/released/make-format-1.js ITS_MAIN_JS FOLDER
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { scene } from "../support/scene.js";
import { argumentsFor, LAYOUTS, LIST, startProxy } from "./format-1.js";

const [main, folder] = process.argv.slice(2).map((path) => resolve(path));

for (const layout of LAYOUTS) {
  test(layout, async (t) => {
    const s = await scene(t);
    const { env } = await startProxy(s, false);
    const words = [s.write("list.csv", LIST), "-o", s.out, "--delay", 0, "--retries", 1, "--retry-wait", "10ms"];
    const run = s.launch([process.execPath, main, ...words, ...argumentsFor(layout)], { env });
    await sleep(3000);
    await run.kill();
    execFileSync("tar", ["-czf", join(folder, `${layout}.tar.gz`), "--numeric-owner", "-C", s.home, "out"]);
    const { stdout } = await s.launch([process.execPath, main, "manifest", s.out]).ended;
    writeFileSync(join(folder, `${layout}.jsonl`), stdout);
  });
}
