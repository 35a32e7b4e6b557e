import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Database } from "../../dist/src/frontier/db/database.js";
import { silence } from "../support/answers.js";
import { MAIN } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

/** A command that does not stop is killed after this long, and so fails its test. */
const LIMIT = { timeout: 20_000 };

/** As a shell reports it. */
const exitCode = ({ code, signal }) => code ?? { SIGINT: 130, SIGTERM: 143 }[signal];

for (const command of ["status", "report", "verify"]) {
  test(`SIGINT ends ${command} in the middle of a long query`, async (t) => {
    const s = await scene(t);
    await s.get((await s.web.site("a.test")).urls(1));
    const db = new Database(join(s.out, ".politeget/frontier.db"));
    db.exec(`ALTER TABLE facts RENAME TO slow; CREATE VIEW facts AS SELECT * FROM slow WHERE
      (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2e9) SELECT count(*) FROM n)`);
    db.close();
    const running = s.launch([process.execPath, MAIN, command, s.out], LIMIT);
    await sleep(1500);
    assert.equal(exitCode(await running.kill("SIGINT")), 130, running.stderr);
  });
}

test("SIGTERM ends a run that waits for its checksums on a pipe, and the folder can be used", async (t) => {
  const s = await scene(t);
  const list = (await s.web.site("a.test")).urls(2);
  execFileSync("mkfifo", [join(s.home, "sums")]);
  const running = s.start(list, ["--checksums", "sums"], LIMIT);
  const pipe = await open(join(s.home, "sums"), "w");
  t.after(() => pipe.close());
  assert.equal(exitCode(await running.kill("SIGTERM")), 143, running.stderr);
  assertStored(s, (await s.get(list)).rows);
});

test("SIGINT ends a plan that waits for a list", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", silence);
  const words = ["plan", "-i", site.url("/list.txt"), "--dns-server", s.web.dns.server];
  const running = s.launch([process.execPath, MAIN, ...words], LIMIT);
  await running.until(() => site.requests.length > 0);
  assert.equal((await running.kill("SIGINT")).code, 130);
});
