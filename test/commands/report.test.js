import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Database } from "../../dist/src/frontier/db/database.js";
import { SCHEMA } from "../../dist/src/frontier/db/schema.js";
import { timeline } from "../../dist/src/frontier/queries/report.js";
import { Stats } from "../../dist/src/frontier/tables/stats.js";
import { download, report, status } from "../../dist/src/index.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";

const byPath = (request, response) => response.writeHead(Number(request.url.slice(1))).end();

test("a host's figures outlast a kill, and its page names it alone with its delays", async (t) => {
  const s = await scene(t);
  const [a, b] = [await s.web.site("a.test"), await s.web.site("b.test")];
  const urls = [...a.urls(40), ...b.urls(2)];
  const running = s.start(urls, ["--delay", "50ms"]);
  while (a.requests.length < 25) await sleep(20);
  await running.kill();
  const before = await status(s.out, { host: "A.test" });
  assert.ok(before.requests > 1 && before.requests <= a.requests.length, JSON.stringify(before));
  const earlier = a.requests.length;
  await s.get(urls, ["--delay", "10ms"]);
  const config = s.write("job.toml", 'output = "out"');
  const after = JSON.parse((await s.run(["status", "--config", config, "--host", "a.test", "--json"])).stdout);
  assert.deepEqual([after.ok, after.requests], [40, before.requests + a.requests.length - earlier]);
  const page = await report(s.out, { host: "a.test" });
  assert.match(page, /a\.test.*10ms to 50ms/);
  assert.doesNotMatch(page, /b\.test/);
  await assert.rejects(report(s.out, { host: "c.test" }), /no host named "c.test"/);
});

test("the charts keep a pause within a run and leave out the time between runs", (t) => {
  const db = new Database(":memory:");
  db.exec(SCHEMA);
  t.mock.timers.enable({ apis: ["Date"] });
  for (const seconds of [
    [1000, 1003],
    [90_000, 90_001],
  ]) {
    t.mock.timers.setTime(seconds[0] * 1000);
    const stats = new Stats(db, 4);
    for (const second of seconds) {
      t.mock.timers.setTime(second * 1000);
      stats.count({ outcome: { kind: "stored", bytes: 1 }, worker: 0 });
      stats.save();
    }
  }
  assert.deepEqual(
    timeline(db, 120).moments.map(({ slot }) => slot),
    [0, 3, 4, 5],
  );
  db.close();
});

test("the summary counts the causes that it leaves out, and printed commands run in a shell", async (t) => {
  const s = await scene(t);
  const [bad, good] = [await s.web.site("a.test", byPath), await s.web.site("b.test")];
  const urls = [...good.urls(1), ...[400, 404, 405, 406, 409, 410, 411].map((code) => bad.url(`/${code}`))];
  const handler = s.write("it's mine.mjs", "export default () => {};");
  const follow = ({ stderr }, more = "") => {
    const words = /again.*: politeget (.*)/.exec(stderr)[1];
    return s.launch(["sh", "-c", `"$0" "$1" ${words} ${more}`, process.execPath, MAIN]).ended;
  };
  const first = await s.get(urls, ["--handler", handler]);
  assert.match(first.stderr, /and 2 more causes, with 2 rows/);
  const second = await follow(first, "-H 'X-Key: hush'");
  assert.equal(second.code, 1, second.stderr);
  assert.match(second.stderr, /Add your -H for X-Key/);
  assert.doesNotMatch(second.stderr, /hush/);
  rmSync(join(s.out, first.rows[0].path));
  const third = await follow(await s.run(["verify", s.out]), "-H 'X-Key: hush'");
  assert.match(third.stderr, /Done: 1 ok/);
});

test("a function as handler is told to become a module", async () => {
  await assert.rejects(download({ handler() {} }).finished, /path of a module.*default export/);
});
