import assert from "node:assert/strict";
import { test } from "node:test";
import { download, manifest } from "../../dist/src/index.js";
import { AddedRows } from "../../dist/src/run/added-rows.js";
import { scene } from "../support/scene.js";

test("a wrong type rejects its request by name, a deep meta is invalid, and the run goes on", async (t) => {
  const s = await scene(t);
  const url = (await s.web.site("a.test")).url("/a");
  const run = download({ output: s.out, dnsServer: s.web.dns.server, delay: 0 });
  t.after(() => run.end());
  const wrong = [
    { mirrors: url },
    { mirrors: [{ toString: 1 }] },
    { headers: "X-A: 1" },
    { headers: new Map([["a", "b"]]) },
    { name: { toString: 1 } },
    { id: Symbol() },
    { caption() {} },
    { checksum: {} },
    { meta: "text" },
    { meta: { call() {} } },
  ];
  for (const fields of wrong) {
    const message = new RegExp(`\`${Object.keys(fields)}\``);
    await assert.rejects(run.request({ url, ...fields }), { name: "TypeError", message });
  }
  await run.request({ url, name: 7, id: 1n, caption: 3, checksum: null, headers: { a: 1 }, mirrors: null, meta: null });
  await run.request({ url, meta: JSON.parse(`${'{"a":'.repeat(100_000)}1${"}".repeat(100_000)}`) });
  run.end();
  await run.finished;
  const rows = [];
  for await (const { status, path } of manifest(s.out)) rows.push([status, path]);
  assert.deepEqual(rows, [
    ["ok", "7"],
    ["invalid", null],
  ]);
});

test("a lagging reader does not hold the run while a request waits for rows to be fetched", async () => {
  const holds = [];
  const requests = new AddedRows(({ kind, hold }) => kind === "hold" && holds.push(hold));
  requests.update(0, 1_000_001);
  requests.readerLags(true);
  const waiting = requests.add("http://a.test/");
  assert.deepEqual(holds, [true, false]);
  requests.update(1, 1_000_000);
  await waiting;
  assert.deepEqual(holds, [true, false, true]);
});

test("a request waits while many bytes are not yet stored", async () => {
  const requests = new AddedRows(() => {});
  const request = { url: "http://a.test/", caption: "x".repeat(15e6) };
  const waits = [1, 2, 3].map(() => requests.add(request));
  assert.deepEqual(waits.map(Boolean), [false, false, true]);
  requests.update(1);
  await waits[2];
});
