import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { download, manifest, status, UsageError, verify } from "politeget";
import { reply, silence } from "../support/answers.js";
import { until } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

process.env.no_proxy = "*";

const optionsFor = (s, more) => ({
  output: s.out,
  delay: 0,
  dnsServer: s.web.dns.server,
  netrcFile: s.write("netrc", ""),
  ...more,
});

async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

test("a program adds rows while the run goes on, and reads their results", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const run = download(optionsFor(s)).on("done", () => assert.fail("a listener cannot break the run"));
  await run.request(site.url("/first"));
  const results = [];
  for await (const result of run) {
    if (results.push(result) > 1) continue;
    await run.request({ url: site.url("/second"), name: "b.jpg", meta: { id: 2n ** 60n }, headers: { "X-Own": "1" } });
    run.end();
  }
  const { counts, success } = await run.finished;
  assertStored(s, results);
  assert.deepEqual(
    [results[1].path, results[1].meta, site.requests[1].headers["x-own"]],
    ["b.jpg", { id: 2n ** 60n }, "1"],
  );
  assert.deepEqual([counts.ok, success, run.progress().counts.ok], [2, true, 2]);
  assert.deepEqual(
    [await all(manifest(s.out)), (await status(s.out)).ok, (await verify(s.out)).files],
    [results, 2, 2],
  );
  await assert.rejects(run.request(site.url("/late")), UsageError);
});

test("a run waits for a reader that lags, and goes on without one that has left", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(404));
  const stop = new AbortController();
  const run = download(optionsFor(s, { lists: [s.write("list.txt", site.urls(60_000))], signal: stop.signal }));
  const reader = run[Symbol.asyncIterator]();
  // A run that had only stalled would not go on as far as the reader takes it, and then stop again.
  for (let round = 0, read = 0; round < 2; round++) {
    for (const fetched = site.requests.length; read <= fetched; read++) await reader.next();
    await until(() => site.requests.length > read + 2000 && performance.now() - site.requests.at(-1).at > 1000);
    assert.ok(site.requests.length < 50_000, `${site.requests.length} requests for ${read} results read`);
  }
  await reader.return();
  const fetched = site.requests.length;
  await until(() => site.requests.length > fetched + 5000);
  stop.abort(new Error("enough"));
  await assert.rejects(run.finished, /enough/);
});

test("a signal stops the run, and the same process can open the folder again", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", silence);
  const stop = new AbortController();
  const run = download(optionsFor(s, { lists: [site.url()], signal: stop.signal }));
  await until(() => site.requests.length === 1);
  stop.abort(new Error("enough"));
  await assert.rejects(all(run), /enough/);
  site.answer = reply(200);
  assert.equal((await download(optionsFor(s, { lists: [] })).finished).counts.ok, 1);
});

test("a mistake rejects finished, and names the option", async () => {
  await assert.rejects(download({ perIp: 0 }).finished, { name: "UsageError", message: /--per-ip/ });
  await assert.rejects(download({ dealy: 1 }).finished, /Did you mean delay/);
});

test("the library prints nothing, sets no handler, and leaves nothing that keeps the process alive", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const program = `const { download } = await import(${JSON.stringify(new URL("../../dist/src/index.js", import.meta.url))});
    const { counts } = await download(${JSON.stringify(optionsFor(s, { lists: [site.url(), "http://nowhere.test/"], verbose: true }))}).finished;
    await new Promise((resolve) => setTimeout(resolve, 200));
    console.log(counts.ok, process.listenerCount("SIGINT"), process.getActiveResourcesInfo().filter((name) => /TCP|Port|Query/.test(name)).length);`;
  const { code, stdout, stderr } = await s.launch([process.execPath, "--input-type=module", "-e", program]).ended;
  assert.deepEqual([code, stdout, stderr], [0, "1 0 0\n", ""]);
});

test("the example with an endless source stops after its count", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("127.0.0.1");
  const example = fileURLToPath(new URL("../../dist/examples/endless.js", import.meta.url));
  const { code, stdout } = await s.launch([process.execPath, example, site.url("/{}.png"), s.out, 50, 0]).ended;
  assert.deepEqual([code, stdout.match(/^ok 127\.0\.0\.1\/\d+\.png$/gm).length], [0, 50]);
});
