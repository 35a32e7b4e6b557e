import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Database } from "../../dist/src/frontier/db/database.js";
import { echo, inTurn, noise, sha256, silence } from "../support/answers.js";
import { lacksProgram } from "../support/needs.js";
import { MAIN } from "../support/program.js";
import { assertStored, scene, seeded } from "../support/scene.js";

const bodyFor = (url) => noise(new URL(url, "http://x").pathname, 70_000);

function inHalves(request, response) {
  const body = bodyFor(request.url);
  response.writeHead(200, { "content-length": body.length }).write(body.subarray(0, 40_000));
  setTimeout(() => response.end(body.subarray(40_000)), 15);
}

test("kills at random moments lose nothing and leave no partial file under a final name", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", inHalves);
  const urls = site.urls(400);
  const whole = new Set(urls.map((url) => sha256(bodyFor(url))));
  const random = seeded("kills");
  for (let kill = 0; kill < 7; kill++) {
    const run = s.start(urls);
    const [requests, moment] = [site.requests.length + random() * 50, performance.now() + random() * 700];
    await run.until(() => (kill < 3 ? performance.now() > moment : site.requests.length > requests));
    await run.kill();
    for (const path of s.files()) assert.ok(whole.has(sha256(readFileSync(join(s.out, path)))), path);
  }
  const { rows } = await s.get(urls);
  assertStored(s, rows, bodyFor);
  assert.deepEqual([rows.length, s.files().length], [400, 400]);
  assert.ok(!readdirSync(join(s.out, ".politeget")).includes("temporary"));
});

for (const [signal, code] of [
  ["SIGINT", 130],
  ["SIGTERM", 143],
]) {
  test(`${signal} stops the run with its state saved, even with standard input open`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test", inTurn(silence, echo));
    const run = s.start("-", [], { input: null });
    run.stdin.write(`${site.urls(3).join("\n")}\n`);
    await run.until(() => site.requests.length === 3);
    const ended = await run.kill(signal);
    assert.deepEqual([ended.code, /3 pending\nTo go on: politeget -o out/.test(ended.stderr)], [code, true]);
    assertStored(s, (await s.get(null)).rows);
  });
}

test("two runs cannot share a folder, and status works beside a run", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", silence);
  await s.start(site.url()).until(() => site.requests.length === 1);
  const { code, stderr, rows } = await s.get(site.url());
  assert.deepEqual(
    [code, /in use by another run/.test(stderr), rows[0].status, site.requests.length],
    [3, true, "pending", 1],
  );
  assert.equal((await s.run(["verify", s.out])).code, 3);
});

for (const layout of ["tree", "tar"]) {
  const skip = lacksProgram("unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "/mnt");
  test(`a full disk halts a ${layout} run, and fails no row`, { skip }, async (t) => {
    const s = await scene(t);
    const list = s.write("list.txt", (await s.web.site("a.test", inHalves)).urls(150));
    mkdirSync(s.out);
    // The small disk exists only in this process's own mount namespace.
    const script = `mount -t tmpfs -o size=4m none out; get() { "$0" "$1" "$2" -o out --delay 0 --layout ${layout} --dns-server "$3"; echo $?; }
      get "$@"; mount -o remount,size=64m out; "$0" "$1" manifest out --status failed; get "$@"; "$0" "$1" verify out; echo $?`;
    const { stdout, stderr } = await s.launch([
      "unshare",
      "--map-root-user",
      "--mount",
      "sh",
      "-c",
      script,
      process.execPath,
      MAIN,
      list,
      s.web.dns.server,
    ]).ended;
    assert.equal(stdout, "3\n0\n0\n", stderr);
    assert.match(stderr, /disk is full[\s\S]*150 ok/);
  });
}

test("a thread that dies is replaced, and its requests are made again", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", inHalves);
  // It dies outside any call of the handler, so no row is to blame.
  s.write(
    "crash.mjs",
    `import { existsSync, writeFileSync } from "node:fs";
    export default () => { if (!existsSync("died")) setTimeout(() => { writeFileSync("died", ""); throw new Error("bang"); }, 5); };`,
  );
  const { rows } = await s.get(site.urls(40), ["--handler", "crash.mjs", "--threads", 1]);
  assertStored(s, rows, bodyFor);
  assert.ok(rows.some(({ attempts }) => attempts === 2));
});

test("a folder from a newer release is refused and left as it is", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  await s.get(site.url());
  const db = new Database(join(s.out, ".politeget/frontier.db"));
  assert.equal(db.value("PRAGMA user_version"), 3);
  db.exec("PRAGMA user_version = 4");
  for (const words of [[site.url("/2"), "-o"], ["status"], ["manifest"]]) {
    const { code, stderr } = await s.run([...words, s.out]);
    assert.deepEqual([code, /newer politeget/.test(stderr)], [2, true]);
  }
  assert.equal(db.value("SELECT count(*) FROM rows"), 1);
  db.close();
});
