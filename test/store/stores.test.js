// The stores by themselves: no socket and no database.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newRequest } from "../../dist/src/model/request.js";
import { ArchivePlacer } from "../../dist/src/store/archives/archive-placer.js";
import { ArchiveStore } from "../../dist/src/store/archives/archive-store.js";
import { shareArchive } from "../../dist/src/store/archives/reservations.js";
import { Body } from "../../dist/src/store/body.js";
import { FileStore } from "../../dist/src/store/files/file-store.js";
import { TempFiles } from "../../dist/src/store/temp-files.js";
import { noise, sha256 } from "../support/answers.js";
import { until } from "../support/program.js";
import { scene } from "../support/scene.js";

async function wholeFile(temp, id, bytes, path) {
  const body = new Body(temp, {});
  for (let at = 0; at < bytes.length; at += 10_000) body.write(bytes.subarray(at, at + 10_000));
  assert.equal((await body.sums()).sha256, sha256(bytes));
  const request = { ...newRequest(id, { kind: "file", id, path }, `http://a.test/${id}.bin`), worker: 0 };
  return {
    request,
    reply: { status: 200 },
    body,
    sha256: sha256(bytes),
    extension: async () => undefined,
    mayGoOn: () => true,
  };
}

test("a file gets its path, unless something else has that", async (t) => {
  const s = await scene(t);
  const [store, temp] = [new FileStore(s.out, 4), new TempFiles(s.out)];
  t.after(() => store.close());
  for (const [id, size] of [0, 30_000, 900_000].entries()) {
    assert.equal((await store.put(await wholeFile(temp, id, noise(id, size), `d/${id}`))).kind, "stored");
    assert.ok(s.stored({ path: `d/${id}` }).equals(noise(id, size)));
  }
  const { kind, temporary } = await store.put(await wholeFile(temp, 9, Buffer.from("other"), "d/1"));
  assert.deepEqual(
    [kind, String(s.stored({ path: temporary })), s.stored({ path: "d/1" }).length],
    ["unplaced", "other", 30_000],
  );
});

/** Two stores that fill the same archives, as two threads do, and their placer. */
async function archives(t) {
  const s = await scene(t);
  mkdirSync(join(s.out, ".politeget"), { recursive: true });
  const seen = { recorded: [], refetched: [], archives: [] };
  const ask = () => placer.hear({ kind: "needs", writer: "w", used: undefined });
  const stores = [0, 1].map(() => new ArchiveStore({ output: s.out, layout: "tar", perIp: 4 }, ask));
  const hooks = {
    record: ({ id }) => seen.recorded.push(id),
    refetch: ({ id }) => seen.refetched.push(id),
    assign(_, archive) {
      const shared = shareArchive(archive);
      seen.archives.push(archive);
      for (const store of stores) store.fill(shared);
    },
    commit() {},
    changed() {},
    fail: assert.ifError,
  };
  const placer = new ArchivePlacer(
    { output: s.out, layout: "tar", shardSize: 100, shardDigits: 5, threads: 1 },
    { put() {} },
    hooks,
  );
  t.after(() => placer.close());
  const temp = new TempFiles(s.out);
  const put = async (id, size) => ({
    id,
    outcome: await stores[id % 2].put(await wholeFile(temp, id, noise(id, size))),
  });
  const path = () => join(s.out, ".politeget", seen.archives.at(-1).file);
  return { s, seen, placer, put, path };
}

test("threads write into one archive, a small body with no file between, and samples are recorded in order", async (t) => {
  const { s, seen, placer, put, path } = await archives(t);
  const results = [await put(1, 30_000), await put(2, 0)];
  assert.ok(!readdirSync(join(s.out, ".politeget")).includes("temporary"));
  results.push(await put(3, 900_001));
  for (const result of results.toReversed()) placer.add(result);
  assert.deepEqual(seen.recorded, [1, 2, 3]);
  assert.ok(execFileSync("tar", ["-xOf", path(), "000000002.bin"]).equals(noise(3, 900_001)));
});

for (const cause of ["stays", "belongs to a machine that is gone"]) {
  test(`a gap that ${cause} has the samples behind it fetched again, and the archive goes on in another file`, async (t) => {
    const { seen, placer, put, path } = await archives(t);
    const [first, , third] = [await put(1, 100), await put(2, 100), await put(3, 100)];
    for (const result of [first, third]) placer.add(result);
    if (cause !== "stays") {
      placer.hear({ kind: "gone", writer: "w" });
      placer.add(await put(4, 100));
    }
    await until(() => seen.archives.length === 2);
    const [before, after] = seen.archives;
    assert.deepEqual([seen.recorded, seen.refetched[0], after.name, after.room], [[1], 3, before.name, 99]);
    assert.deepEqual([after.file === before.file, readFileSync(path()).length], [false, first.outcome.sample.length]);
  });
}
