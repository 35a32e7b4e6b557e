// Kills at the worst moment, and disks that refuse things.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echo, reply, sha256 } from "../support/answers.js";
import { lacksProgram } from "../support/needs.js";
import { MAIN } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

/** A page that differs each time, with a name to suggest. */
function changing() {
  let turn = 0;
  return (request, response) =>
    reply(
      200,
      { "content-disposition": `attachment; filename=n${request.url.slice(1)}` },
      `${++turn}`,
    )(request, response);
}

async function killWhileBusy(s, site, args) {
  const wanted = site.requests.length + 60;
  const run = s.start(site.urls(400), ["--delay", "2ms", ...args]);
  await run.until(() => site.requests.length > wanted);
  await run.kill();
}

function assertRowsMatchFiles(s, rows) {
  for (const row of rows) if (row.status === "ok") assert.equal(sha256(s.stored(row)), row.sha256, row.path);
}

for (const [prefix, args] of [
  ["", []],
  ["n", ["--content-disposition"]],
]) {
  test(`a file that was named just before a kill keeps its row and its name ${args}`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test", changing());
    for (let kill = 0; kill < 3; kill++) await killWhileBusy(s, site, args);
    const named = s.files();
    // Nothing can be fetched again, so each file must be known from what the kill has left.
    site.answer = reply(404);
    const { rows } = await s.get(site.urls(400), args);
    const ok = rows.filter(({ status }) => status === "ok");
    assertRowsMatchFiles(s, rows);
    assert.deepEqual([ok.map(({ path }) => path).sort(), s.files()], [named, named]);
    for (const { row, path } of ok) assert.equal(path, `a.test/${prefix}${row - 1}.txt`);
    assert.ok(!readdirSync(join(s.out, ".politeget")).includes("journal"));
  });
}

test("after a kill during --refresh an ok row's sha256 is its file's, and the names stay", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", changing());
  await s.get(site.urls(400));
  const names = s.files();
  for (let kill = 0; kill < 3; kill++) {
    await killWhileBusy(s, site, ["--refresh"]);
    assertRowsMatchFiles(s, await s.manifest());
  }
  const { code, rows } = await s.get(site.urls(400), ["--refresh"]);
  assertRowsMatchFiles(s, rows);
  assert.deepEqual([code, s.files()], [0, names]);
});

test("a netrc password reaches neither the folder nor a handler", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  s.write(".netrc", "machine a.test login ann password s3cretw0rd");
  s.write("h.mjs", "export default ({ url }) => ({ meta: { url } });");
  const { rows } = await s.get(site.urls(2), ["--handler", "h.mjs"]);
  assert.deepEqual(
    [rows[0].meta.url, site.requests[0].headers.authorization],
    [rows[0].url, `Basic ${btoa("ann:s3cretw0rd")}`],
  );
  for (const name of readdirSync(s.out, { recursive: true }).map((path) => join(s.out, path))) {
    assert.ok(!statSync(name).isFile() || !readFileSync(name).includes("s3cretw0rd"), name);
  }
});

const lacksMounts = lacksProgram("unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "/mnt");

test("a folder on a read-only mount is read, with or without SQLite's side files", { skip: lacksMounts }, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", changing());
  const read = async (before) => {
    const script = `${before}; mount --bind out out; mount -o remount,bind,ro out
      "$0" "$1" status out >&2 && "$0" "$1" report out >&2 && "$0" "$1" manifest out --status ok | wc -l`;
    const command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, process.execPath, MAIN];
    const { stdout, stderr } = await s.launch(command).ended;
    assert.ok(stdout, stderr);
    return Number(stdout);
  };
  const run = s.start(site.urls(400), ["--delay", "20ms"]);
  await run.until(async () => site.requests.length > 0 && (await s.status()).ok > 0);
  await run.kill();
  const counted = [await read("true"), await read("rm out/.politeget/*-shm")];
  assert.deepEqual(counted, Array(2).fill((await s.status()).ok));
  await s.get(site.urls(400));
  assert.equal(await read("true"), 400);
});

const lacksCompiler = lacksProgram("cc", "--version");

/** The environment in which these C functions take the place of the library's. */
function preloading(s, source) {
  const flags = ["-w", "-shared", "-fPIC", "-o", join(s.home, "disk.so")];
  execFileSync("cc", [...flags, s.write("disk.c", ["#include <errno.h>", ...source])]);
  return { env: { LD_PRELOAD: join(s.home, "disk.so") } };
}

test("a disk that refuses modes, times and links costs one warning and no row", { skip: lacksCompiler }, async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", (request, response) =>
    echo(request, response.setHeader("last-modified", new Date(1e12).toUTCString())),
  );
  const calls = ["chmod", "fchmod", "utimensat", "futimens", "link", "linkat"];
  const disk = preloading(
    s,
    calls.map((call) => `int ${call}() { errno = EPERM; return -1; }`),
  );
  const { rows, stderr } = await s.get(site.urls(5), [], disk);
  assertStored(s, rows);
  assert.match(stderr.match(/^warning.*/gm).join("\n"), /^warning: .*modes.*times.*hard links.*$/);
});

test("a file system without locks is named as that", { skip: lacksCompiler }, async (t) => {
  const s = await scene(t);
  const refuse = (call) => `int ${call}(int file, int command, long argument) {
    if (command == 6) { errno = ENOLCK; return -1; }
    return syscall(SYS_fcntl, file, command, argument);
  }`;
  const disk = preloading(s, ["#include <sys/syscall.h>", refuse("fcntl"), refuse("fcntl64")]);
  const { code, stderr } = await s.start((await s.web.site("a.test")).url(), [], disk).ended;
  assert.deepEqual([code, /gives no locks/.test(stderr)], [3, true], stderr);
});
