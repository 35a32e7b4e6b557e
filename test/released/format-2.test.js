import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { sha256 } from "../support/answers.js";
import { lacksStore, startStore } from "../support/bucket.js";
import { jsonLines } from "../support/program.js";
import { scene } from "../support/scene.js";
import { FOLDERS, startProxy } from "./format-2.js";

const stored = (name) => fileURLToPath(new URL(`format-2/${name}`, import.meta.url));

/** A later release may add fields to a result. */
const asReleased = (rows, released) =>
  rows.map((row) => Object.fromEntries(Object.keys(released[0]).map((field) => [field, row[field]])));

for (const [name, folder] of Object.entries(FOLDERS)) {
  const skip = folder.uploaded && lacksStore;
  test(`the folder "${name}" of format 2 opens whole, and no row is doubled or fetched twice`, { skip }, async (t) => {
    const s = await scene(t);
    const { answer, requests, env } = await startProxy(s, folder, true);
    const store = folder.uploaded && (await startStore());
    if (store) {
      t.after(() => store.close());
      await store.restore(JSON.parse(readFileSync(stored(`${name}.bucket`), "utf8")));
      Object.assign(env, (await store.relay(t)).env);
    }
    execFileSync("tar", ["-xzf", stored(`${name}.tar.gz`), "--no-same-owner", "-C", s.home]);
    const before = jsonLines(readFileSync(stored(`${name}.jsonl`), "utf8"));
    assert.deepEqual(asReleased(await s.manifest(), before), before);

    const list = folder.list ? s.write(name === "split" ? "list.txt" : "list.csv", folder.list) : null;
    const rows = asReleased((await s.get(list, folder.words, { env })).rows, before);
    const pending = before.filter(({ status }) => status === "pending").map(({ url }) => url);
    assert.ok(pending.length > 0);
    assert.deepEqual(
      rows.map(({ url }) => url),
      [...before.map(({ url }) => url), ...(folder.added ?? [])],
    );
    for (const row of before) if (row.status !== "pending") assert.deepEqual(rows[row.row - 1], row);
    const asked = new Set(requests.filter(({ host }) => host !== "lists.test").map(({ path }) => path));
    assert.deepEqual([...asked].sort(), [...pending, ...(folder.added ?? [])].sort());
    if (name === "split") assert.ok(answer.sent < rows[0].bytes * 0.9, `${answer.sent} bytes were sent again`);

    for (const row of rows.filter(({ url }) => !url.includes("gone"))) {
      assert.equal(row.status, "ok");
      let bytes;
      if (store) bytes = await store.get(`released/${row.path}`);
      else bytes = row.member ? execFileSync("tar", ["-xOf", join(s.out, row.path), row.member]) : s.stored(row);
      assert.equal(sha256(bytes), row.sha256);
      assert.ok(folder.holds(bytes, row.url), row.url);
    }
    assert.equal((await s.run(["verify", s.out], { env })).code, 0);
  });
}
