import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { lstatSync, readFileSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { file, noise, reply, routes, sha256, silence } from "../support/answers.js";
import { until } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

const BODY = noise("body", 300_000);
const MD5 = createHash("md5").update(BODY).digest("hex");
const MODIFIED = "Mon, 01 Jan 2024 00:00:00 GMT";
const ON_DISK = {
  whole: BODY,
  cut: BODY.subarray(0, 200_000),
  wrong: noise("wrong", 100_000),
  long: noise("long", 400_000),
};

/** A folder with `files`, and a list of those and one that is missing. */
async function folderWith(t, files, checksum) {
  const s = await scene(t);
  const site = await s.web.site("a.test", file(BODY, { headers: { "last-modified": MODIFIED } }));
  for (const [name, bytes] of Object.entries(files)) s.write(`out/${name}`, bytes);
  const list = s.write("l.csv", [
    "url,md5",
    ...[...Object.keys(files), "missing"].map((name) => `${site.url(`/${name}`)},${MD5}`),
  ]);
  const get = (...options) =>
    s.get(list, ["--layout", "flat", ...(checksum ? ["--checksum-column", "md5"] : []), ...options]);
  const asked = (name) =>
    site.requests.filter(({ path }) => path === `/${name}`).map(({ headers }) => headers.range ?? "all");
  return { s, site, get, asked };
}

test("a file with its checksum is taken with no request, any other stays, and the run says so", async (t) => {
  const { s, get, asked } = await folderWith(t, ON_DISK, true);
  const { rows, stderr } = await get();
  assertStored(s, rows, () => BODY);
  assert.deepEqual([asked("whole"), rows[0].path, rows[0].attempts], [[], "whole", 0]);
  for (const [name, bytes] of Object.entries(ON_DISK)) assert.ok(readFileSync(join(s.out, name)).equals(bytes));
  assert.match(stderr, /3 rows got another name.*--existing check/);
});

for (const mode of ["check", "trust"]) {
  test(`with a checksum and ${mode}, a short file is continued, and fetched afresh if the sum then fails`, async (t) => {
    const { s, get, asked } = await folderWith(t, ON_DISK, true);
    assertStored(s, (await get("--existing", mode, "--retries", 0)).rows, () => BODY);
    assert.deepEqual(s.files(), ["cut", "long", "missing", "whole", "wrong"]);
    assert.deepEqual(Object.keys(ON_DISK).map(asked), [
      [],
      ["bytes=200000-"],
      ["bytes=100000-", "all"],
      ["bytes=400000-", "all"],
    ]);
  });
}

test("without a checksum, check takes a file of the server's length that is not older, and replaces any other", async (t) => {
  const same = noise("same length", BODY.length);
  const { s, get } = await folderWith(t, { newer: same, older: same, cut: ON_DISK.cut });
  utimesSync(join(s.out, "older"), 1000, 1000);
  assertStored(s, (await get("--existing", "check")).rows, (url) => (url.endsWith("newer") ? same : BODY));
  assert.equal(s.files().length, 4);
});

test("trust takes files without a request, and they wait for no delay", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`f${index}`, `mine ${index}`]));
  const { s, site, get } = await folderWith(t, files);
  const { rows } = await get("--existing", "trust", "--delay", "1h");
  assertStored(s, rows, (url) => files[url.split("/").pop()] ?? BODY);
  assert.equal(site.requests.length, 1);
});

test("a file stays as it is when its download fails, and is taken when it turns up later", async (t) => {
  const { s, site, get } = await folderWith(t, { cut: ON_DISK.cut }, true);
  site.answer = reply(500);
  assert.equal((await get("--existing", "check", "--retries", 0)).code, 1);
  assert.ok(readFileSync(join(s.out, "cut")).equals(ON_DISK.cut));
  s.write("out/missing", BODY);
  assert.deepEqual(
    (await get("--retries", 0)).rows.map(({ status }) => status),
    ["failed", "ok"],
  );
});

test("a link is neither followed nor replaced", async (t) => {
  const { s, site } = await folderWith(t, { whole: BODY });
  const target = s.write("elsewhere/f", "mine");
  symlinkSync(join(s.home, "elsewhere"), join(s.out, "folder"));
  symlinkSync(target, join(s.out, "link"));
  const list = s.write("n.csv", ["url,name", `${site.url("/1")},link`, `${site.url("/2")},folder/f`]);
  assertStored(s, (await s.get(list, ["--name-column", "name", "--existing", "trust"])).rows, () => BODY);
  assert.ok(lstatSync(join(s.out, "link")).isSymbolicLink() && readFileSync(target, "utf8") === "mine");
  assert.match(
    (await s.run([list, "-o", "other", "--layout", "tar", "--existing", "check"])).stderr,
    /cannot work with tar/,
  );
});

for (const mode of ["check", "trust"]) {
  test(`with ${mode}, a name from the server or from the first bytes replaces no file`, async (t) => {
    const s = await scene(t);
    const named = reply(200, { "content-disposition": 'attachment; filename="notes.txt"' }, "theirs");
    const site = await s.web.site("a.test", routes({ "/get": named }, reply(200, {}, "%PDF-1.4 theirs")));
    const mine = ["notes.txt", "paper.pdf", "paper.bin"].map((name) => s.write(`out/${name}`, "mine"));
    await s.get([site.url("/get")], ["--layout", "flat", "--content-disposition", "--existing", mode]);
    const { rows } = await s.get([site.url("/paper")], ["--name", "{stem}.{ext}", "--existing", mode]);
    assertStored(s, rows, (url) => (url.endsWith("get") ? "theirs" : "%PDF-1.4 theirs"));
    for (const path of mine) assert.equal(readFileSync(path, "utf8"), "mine");
  });

  test(`with ${mode}, a file that aria2 has not finished is fetched, although it has the full length`, async (t) => {
    const { s, get } = await folderWith(t, { data: Buffer.alloc(BODY.length) });
    s.write("out/data.aria2", "control");
    assertStored(s, (await get("--existing", mode)).rows, () => BODY);
    assert.deepEqual(s.files(), ["data", "data.aria2", "missing"]);
  });
}

test("an answer without content replaces no file of the user's", async (t) => {
  const { s, site, get } = await folderWith(t, { cut: ON_DISK.cut });
  site.answer = reply(204);
  assert.equal((await get("--existing", "check")).rows[0].status, "failed");
  assert.ok(readFileSync(join(s.out, "cut")).equals(ON_DISK.cut));
});

test("what a killed run's check allowed does not hold for a run with keep", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", silence);
  const mine = s.write("out/f", "mine");
  const running = s.start([site.url("/f")], ["--layout", "flat", "--existing", "check"]);
  await until(() => site.requests.length > 0);
  await running.kill();
  site.answer = file(BODY);
  assertStored(s, (await s.get(null, ["--existing", "keep"])).rows, () => BODY);
  assert.equal(readFileSync(mine, "utf8"), "mine");
});

test("trust holds for a row that takes a new URL by its id", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(500));
  const options = ["--layout", "flat", "--id-column", "id", "--retries", 0];
  await s.get(s.write("l.csv", ["id,url", `1,${site.url("/f")}`]), options);
  s.write("out/f", "mine");
  const list = s.write("l.csv", ["id,url", `1,${site.url("/f?signed=2")}`]);
  assertStored(s, (await s.get(list, [...options, "--existing", "trust"])).rows, () => "mine");
  assert.equal(site.requests.length, 1);
});

test("checksums that come later cost a request only where they are not the file's, and results stay", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", file(BODY));
  const list = s.write("l.txt", [site.url("/md5"), site.url("/sha256"), site.url("/other")]);
  const before = (await s.get(list)).rows;
  const sums = s.write("SUMS", [`${MD5}  md5`, `${sha256(BODY)}  sha256`, `${sha256("other")}  other`]);
  const { rows } = await s.get(list, ["--checksums", sums, "--retries", 0]);
  assert.deepEqual(rows.slice(0, 2), before.slice(0, 2));
  assert.deepEqual([rows[2].error, site.requests.slice(3).map(({ path }) => path)], ["checksum_mismatch", ["/other"]]);
});

test("verify drops an unfinished file, unless a checksum will prove it", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", file(BODY, { cutAfter: 100_000 }));
  const list = s.write("l.csv", ["url,md5", `${site.url("/bare")},`, `${site.url("/summed")},${MD5}`]);
  const options = ["--checksum-column", "md5", "--retries", 0];
  await s.get(list, options);
  assert.equal((await s.run(["verify", s.out])).code, 0);
  site.answer = file(BODY);
  assertStored(s, (await s.get(list, options)).rows, () => BODY);
  const rangeOf = (path) => site.requestsFor(path).at(-1).headers.range;
  assert.deepEqual([rangeOf("/bare"), rangeOf("/summed")], [undefined, "bytes=100000-"]);
});
