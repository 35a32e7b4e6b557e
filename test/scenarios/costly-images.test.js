import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import sharp from "sharp";
import { reply, routes } from "../support/answers.js";
import { endlessSvg, plain } from "../support/pictures.js";
import { until } from "../support/program.js";
import { errorsOf, scene } from "../support/scene.js";

const PNG = await plain(40, 20).png().toBuffer();
const SVG =
  '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9" fill="blue"/></svg>';

/** Each living process, as its id and its parent's. */
const processes = () =>
  execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => !line.includes("Z"))
    .map((line) => line.trim().split(/\s+/, 2).map(Number));

const childOf = ({ pid }) => until(() => processes().find(([, parent]) => parent === pid)?.[0], "a child process");
const hasEnded = (child) => until(() => processes().every(([id]) => id !== child), "its end");

test("a picture that takes longer than --timeout is a bad image, and holds up no ordinary one", async (t) => {
  const s = await scene(t);
  const answers = { "/endless": reply(200, {}, endlessSvg()), "/svg": reply(200, {}, SVG) };
  const site = await s.web.site("a.test", routes(answers, reply(200, {}, PNG)));
  const list = [site.url("/endless"), site.url("/svg"), ...site.urls(4)];
  const { rows, stdout } = await s.get(list, ["--resize", "border", "--threads", 1, "--timeout", "2s", "--json"]);
  assert.deepEqual(errorsOf(rows), ["bad_image", null, null, null, null, null]);
  assert.match(rows[0].message, /within 2s \(--timeout\)/);
  assert.ok(rows.slice(2).every(({ url }) => stdout.indexOf(url) < stdout.indexOf("/endless")));
  assert.ok((await sharp(s.stored(rows[1])).stats()).channels[2].min > 240);
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`${signal} in the middle of a costly picture leaves its row pending, and no process behind`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test", reply(200, {}, endlessSvg()));
    const run = s.start([site.url("/p")], ["--resize", "border", "--timeout", "10m"]);
    const child = await childOf(run);
    await sleep(signal === "SIGKILL" ? 1200 : 0);
    process.kill(run.pid, signal);
    assert.equal((await run.ended).code, signal === "SIGINT" ? 130 : null);
    await hasEnded(child);
    assert.equal((await s.status()).pending, 1);
  });
}

test("a decoding process that is killed costs its picture an attempt, and is replaced", async (t) => {
  const s = await scene(t);
  const answers = [endlessSvg(), SVG];
  const site = await s.web.site("a.test", (request, response) => reply(200, {}, answers.shift())(request, response));
  const run = s.start([site.url("/p")], ["--resize", "border"]);
  process.kill(await childOf(run), "SIGKILL");
  assert.equal((await run.ended).code, 0);
  assert.equal((await s.manifest())[0].attempts, 2);
});

test("pictures that need the shared memory all arrive, from several threads", async (t) => {
  const s = await scene(t);
  const large = await plain(4000, 3000).jpeg({ progressive: true }).toBuffer();
  const site = await s.web.site("a.test", reply(200, {}, large));
  const { rows } = await s.get(site.urls(4), ["--resize", "keep_ratio", "--image-size", 30, "--threads", 2]);
  assert.deepEqual(
    rows.map(({ meta }) => meta?.width),
    [40, 40, 40, 40],
  );
});
