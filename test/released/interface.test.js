// What programs that were written against a release rely on. These lists may grow, and never shrink.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as library from "politeget";
import { reply, routes, silence } from "../support/answers.js";
import { scene } from "../support/scene.js";

const FLAGS = JSON.parse(readFileSync(new URL("flags.json", import.meta.url), "utf8"));

function assertHas(object, names) {
  const missing = names.split(/\s+/).filter((name) => object[name] === undefined);
  assert.deepEqual(missing, []);
}

test("every command still has its released flags", async (t) => {
  const s = await scene(t);
  for (const [command, flags] of Object.entries(FLAGS)) {
    const { code, stdout } = await s.run([command, "--help"]);
    assert.equal(code, 0);
    for (const flag of flags) assert.match(stdout, new RegExp(`^  (-\\w, )?${flag}( |$)`, "m"), `${command} ${flag}`);
  }
});

test("the library still has its released names, and what it returns its released fields", async (t) => {
  assertHas(
    library,
    "HaltError UsageError bench download encodeManifest join manifest plan repack report status verify",
  );
  process.env.no_proxy = "*";
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const options = { lists: [site.url()], dnsServer: s.web.dns.server, netrcFile: s.write("netrc", "") };
  const run = library.download({ ...options, output: s.out });
  assertHas(run, "request end on progress finished setHosts");
  assertHas(await run.finished, "output layout upload counts success results bytes seconds mainThreadSeconds");
  assertHas(
    run.progress(),
    "counts reading seconds bytes rowsPerSecond bytesPerSecond secondsLeft limit channels slowest transfers onDisk uploads",
  );
  assertHas(await library.status(s.out), "ok failed skipped invalid pending bytes errors hosts failures unread");
  assertHas(await library.status(s.out, { host: "a.test" }), "causes requests upload");
  assertHas(
    await library.repack(s.out, { output: join(s.home, "packed") }),
    "rows scannedRows totalSamples samples archives repeats",
  );
  assertHas(await library.verify(s.out), "files bytes totalFiles totalBytes damaged missing repacked");
  assertHas(
    await library.plan(options),
    `rows invalid hosts unresolved addresses seconds limit_seconds bottleneck limited_by advice slowest channels notes`,
  );
  const fields = `row url status error message http_status content_type final_url ip etag last_modified fetched_at
    path bytes sha256 member attempts worker meta`;
  // A script may read a CSV manifest by position, so new fields come last.
  assert.deepEqual(Object.keys((await s.manifest())[0]).slice(0, 19), fields.split(/\s+/));
});

test("the exit codes keep their meaning", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/gone": reply(404), "/silent": silence }));
  const codes = [];
  for (const list of [site.url(), site.url("/gone"), "missing.txt"]) codes.push((await s.start(list).ended).code);
  for (const [turn, signal] of ["SIGINT", "SIGTERM"].entries()) {
    const run = s.start(site.url("/silent"));
    await run.until(() => site.requestsFor("/silent").length > turn);
    codes.push((await s.start(site.url()).ended).code, (await run.kill(signal)).code);
  }
  assert.deepEqual(codes, [0, 1, 2, 3, 130, 3, 143]);
});

test("a program that was typed against version 0.2 still compiles", () => {
  const words = ["--ignoreConfig", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  const { status, stdout } = spawnSync("npx", ["tsc", ...words, "test/released/program-0.2.ts"], { encoding: "utf8" });
  assert.equal(status, 0, stdout);
});
