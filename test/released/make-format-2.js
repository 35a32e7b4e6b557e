// Makes the stored folders of format 2, each killed half-way: node test/released/make-format-2.js ITS_MAIN_JS FOLDER
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startStore } from "../support/bucket.js";
import { scene } from "../support/scene.js";
import { FOLDERS, startProxy } from "./format-2.js";

const [main, target] = process.argv.slice(2).map((path) => resolve(path));

for (const [name, folder] of Object.entries(FOLDERS)) {
  test(name, async (t) => {
    const s = await scene(t);
    const { env } = await startProxy(s, folder, false);
    const store = folder.uploaded && (await startStore());
    if (store) {
      t.after(() => store.close());
      const relay = await store.relay(t);
      relay.fault = ({ url }) => (folder.uploaded.test(url) ? undefined : 503);
      Object.assign(env, relay.env);
    }
    const lists = folder.list ? [s.write(name === "split" ? "list.txt" : "list.csv", folder.list)] : [];
    const run = s.launch([process.execPath, main, ...lists, "-o", s.out, "--delay", 0, ...folder.words], { env });
    await run.until(() => existsSync(s.out));
    await sleep(3500);
    await run.kill();
    execFileSync("tar", ["-czf", join(target, `${name}.tar.gz`), "--numeric-owner", "-C", s.home, "out"]);
    const { stdout } = await s.launch([process.execPath, main, "manifest", s.out]).ended;
    writeFileSync(join(target, `${name}.jsonl`), stdout);
    if (store) writeFileSync(join(target, `${name}.bucket`), JSON.stringify(await store.save("released/")));
  });
}
