import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { bodyOf } from "../support/answers.js";
import { jsonLines } from "../support/program.js";
import { scene } from "../support/scene.js";
import { argumentsFor, BIG, BIG_STORED, LAYOUTS, LIST, startProxy } from "./format-1.js";

const stored = (name) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url));

/** The same for every spelling that a release has sent. */
const plain = (text) => decodeURIComponent(String(text));

for (const layout of LAYOUTS) {
  test(`a released ${layout} folder opens whole, and is finished with no row doubled or fetched twice`, async (t) => {
    const s = await scene(t);
    const { requests, env } = await startProxy(s, true);
    execFileSync("tar", ["-xzf", stored(`${layout}.tar.gz`), "--no-same-owner", "-C", s.home]);
    const before = jsonLines(readFileSync(stored(`${layout}.jsonl`), "utf8")).map((row) => ({
      ...row,
      refreshed: null,
      offset: null,
      length: null,
    }));
    assert.deepEqual(await s.manifest(), before);

    const { rows } = await s.get(s.write("list.csv", LIST), argumentsFor(layout), { env });
    const isSettled = ({ status, http_status }) => status === "ok" || status === "invalid" || http_status === 404;
    const identity = ({ row, url, meta }) => ({ row, url, meta });
    assert.deepEqual(rows.map(identity), before.map(identity));
    for (const row of before.filter(isSettled)) assert.deepEqual(rows[row.row - 1], row);

    const unsettled = before.filter((row) => !isSettled(row));
    assert.deepEqual(requests.map(({ path }) => plain(path)).sort(), unsettled.map(({ url }) => url).sort());
    assert.equal(requests.find(({ host }) => host === "big.test").headers.range, `bytes=${BIG_STORED}-`);

    const ok = rows.filter(({ status }) => status === "ok");
    assert.equal(ok.length, rows.length - 2);
    for (const row of ok) {
      const bytes = row.member ? execFileSync("tar", ["-xOf", join(s.out, row.path), row.member]) : s.stored(row);
      assert.equal(plain(bytes), plain(row.url.includes("big") ? BIG : bodyOf(row.url)));
    }
    const places = new Set(ok.map(({ path }) => path));
    assert.equal(s.files().length, places.size * (layout === "tar" ? 3 : 1));
    assert.equal((await s.run(["verify", s.out])).code, 0);
  });
}

test("a migration that is cut off leaves the folder as it was", async (t) => {
  const s = await scene(t);
  execFileSync("tar", ["-xzf", stored("tar.tar.gz"), "--no-same-owner", "-C", s.home]);
  const before = await s.manifest();
  const [database, migration] = ["database", "migration"].map(
    (name) => new URL(`../../dist/src/frontier/db/${name}.js`, import.meta.url),
  );
  // It dies with every change made, and none committed.
  const program = `import { Database } from "${database}"; import { migrate } from "${migration}";
    const db = new Database("out/.politeget/frontier.db");
    db.exec("PRAGMA cache_size = 1");
    migrate({ exec: (sql) => db.exec(sql.slice(0, sql.indexOf("COMMIT"))) }, 1);
    if (db.value("PRAGMA user_version") === 3) process.kill(process.pid, "SIGKILL");`;
  assert.equal((await s.launch([process.execPath, "--input-type=module", "-e", program]).ended).signal, "SIGKILL");
  assert.deepEqual(await s.manifest(), before);
  assert.equal((await s.run(["report", s.out])).code, 0);
  assert.equal((await s.run(["verify", s.out])).code, 0);
  assert.deepEqual(await s.manifest(), before);
});
