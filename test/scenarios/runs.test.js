import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bodyOf, echo, inTurn, raw, redirect, reply, routes, sha256, silence } from "../support/answers.js";
import { jsonLines } from "../support/program.js";
import { assertStored, errorsOf, freePort, scene } from "../support/scene.js";

test("a file arrives over HTTPS with every field of its result, and the server's time", async (t) => {
  const s = await scene(t);
  const headers = { "content-type": "image/gif", etag: '"v1"', "last-modified": "Sun, 06 Nov 1994 08:49:37 GMT" };
  const site = await s.web.site("a.test", reply(200, headers, "GIF"), { tls: true });
  const url = site.url("/pics/a%20b.gif?size=2");
  const { code, stdout, stderr, rows } = await s.get(url, ["-v", "--user-agent", "mine/1", "-H", "X-Note: hi"]);
  const [{ fetched_at, worker, ...row }] = rows;
  assert.deepEqual(row, {
    ...{
      row: 1,
      url,
      status: "ok",
      error: null,
      message: null,
      http_status: 200,
      content_type: "image/gif",
      final_url: url,
    },
    ...{ ip: site.ip, etag: '"v1"', last_modified: "1994-11-06T08:49:37.000Z", path: "a.test/pics/a b.gif" },
    ...{
      bytes: 3,
      sha256: sha256("GIF"),
      member: null,
      attempts: 1,
      meta: null,
      refreshed: null,
      offset: null,
      length: null,
    },
  });
  assert.ok(Math.abs(Date.parse(fetched_at) - Date.now()) < 120_000);
  assert.equal(statSync(join(s.out, row.path)).mtime.toISOString(), row.last_modified);
  assert.deepEqual([code, stdout, statSync(join(s.out, ".politeget")).mode & 0o777], [0, "", 0o700]);
  assert.ok(stderr.includes(`getting ${worker} ${url}\ndone ${worker} ${url}`));
  assert.deepEqual([site.requests[0].headers["user-agent"], site.requests[0].headers["x-note"]], ["mine/1", "hi"]);
});

for (const layout of ["tree", "flat"]) {
  test(`different URLs never share a path in ${layout}, and keep theirs when the list grows`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test");
    const paths = [
      "/i.php?1",
      "/i.php?2",
      "/A.jpg",
      "/a.jpg",
      "/v",
      "/v/x",
      "/v/y",
      "/d/e",
      "/d",
      "/caf%C3%A9",
      "/cafe%CC%81",
      "/a%2Fb",
      "/a_b",
    ];
    const urls = paths.map((path) => site.url(path));
    const first = await s.get([...urls.slice(0, 6), urls[1]], ["--layout", layout]);
    const { rows } = await s.get(urls);
    assertStored(s, rows);
    assert.deepEqual(rows.slice(0, 6), first.rows);
    assert.equal(new Set(s.files().map((path) => path.toLowerCase().normalize())).size, urls.length);
    assert.equal(site.requests.length, urls.length);
  });
}

test("rows that share a URL each have a result, and it is fetched once", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const url = site.url("/p");
  await s.get(s.write("1.csv", ["url,n", `${url},1`, `${url},2`, `${url},1`]));
  const { rows } = await s.get(s.write("2.csv", ["url,n", `${url},2`, `${url}#top,3`]));
  assertStored(s, rows);
  assert.deepEqual(
    [rows.map(({ meta }) => meta.n), site.requests.length, s.files()],
    [["1", "2", "3"], 1, ["a.test/p"]],
  );
});

test("the user's files are left alone, and no link is followed out of the folder", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  s.write("out/a.test/mine.txt", "mine");
  s.write("out/a.test/same.txt", bodyOf(site.url("/same.txt")));
  mkdirSync(join(s.home, "elsewhere"));
  symlinkSync(join(s.home, "elsewhere"), join(s.out, "a.test/linked"));
  symlinkSync(join(s.home, "elsewhere/new"), join(s.out, "a.test/dangling"));
  const { rows } = await s.get(
    ["/same.txt", "/mine.txt", "/linked/x", "/dangling", "/mine.txt/y"].map((path) => site.url(path)),
  );
  assertStored(s, rows);
  assert.equal(rows[0].path, "a.test/same.txt");
  assert.deepEqual(
    [readFileSync(join(s.out, "a.test/mine.txt"), "utf8"), readdirSync(join(s.home, "elsewhere"))],
    ["mine", []],
  );
});

test("every failure has its code, and costs its own row only", async (t) => {
  const s = await scene(t);
  const answers = {
    "/gone": reply(404),
    "/cut": raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"),
    "/mute": silence,
    "/loop": redirect("/loop"),
    "/local": redirect("file:///etc/hostname"),
    "/noise": raw("SSH-2.0-OpenSSH\r\n"),
  };
  const site = await s.web.site("a.test", routes(answers));
  const others = [
    `http://127.0.0.1:${await freePort()}/`,
    "http://nowhere.test/",
    "gopher://a.test/",
    "http://",
    site.url("/good"),
  ];
  const { code, rows, stderr } = await s.get(
    [...Object.keys(answers).map((path) => site.url(path)), ...others],
    ["--timeout", "1s", "--retries", 1, "--max-redirects", 2],
  );
  const wanted =
    "http_status truncated timeout too_many_redirects unsupported_scheme bad_response connect_failed dns_not_found unsupported_scheme invalid_url";
  assert.deepEqual([code, errorsOf(rows)], [1, [...wanted.split(" "), null]]);
  assert.deepEqual(
    [rows[0].attempts, rows[1].attempts, site.requestsFor("/loop").length, s.files()],
    [1, 2, 3, ["a.test/good"]],
  );
  assert.match(stderr, /1 ok, 8 failed, 2 invalid[\s\S]*a\.test \(1\)[\s\S]*politeget -o out/);
  const { ok, failed, invalid, pending } = await s.status();
  assert.deepEqual([ok, failed, invalid, pending], [1, 8, 2, 0]);
});

test("a TLS failure says what is wrong with the certificate, and --insecure accepts it", async (t) => {
  const s = await scene(t);
  const kinds = ["expired", "wrong name", "unknown issuer"];
  const urls = (await Promise.all(kinds.map((tls, index) => s.web.site(`h${index}.test`, echo, { tls })))).map((site) =>
    site.url(),
  );
  for (const [index, row] of (await s.get(urls)).rows.entries())
    assert.ok(row.error === "tls_failed" && row.message.includes(kinds[index]), row.message);
  assertStored(s, (await s.get(urls, ["--insecure", "--retry-failed"])).rows);
});

test("a second run does the temporary failures, and the lasting ones on request", async (t) => {
  const s = await scene(t);
  const site = await s.web.site(
    "a.test",
    routes({ "/busy": inTurn(reply(500), echo), "/gone": inTurn(reply(404), echo) }),
  );
  const urls = ["/good", "/busy", "/gone"].map((path) => site.url(path));
  assert.equal((await s.get(urls, ["--retries", 0, "--allow-failures", "50%"])).code, 1);
  const second = await s.get(null, ["--allow-failures", 1]);
  assert.deepEqual([second.code, errorsOf(second.rows), site.requests.length], [0, [null, null, "http_status"], 4]);
  assertStored(s, (await s.get(urls, ["--retry-failed"])).rows);
});

test("with an id column, a list of freshly signed URLs goes on where the last one stopped", async (t) => {
  const s = await scene(t);
  const site = await s.web.site(
    "a.test",
    routes({
      "/2": (request, response) => (request.url.endsWith("old") ? reply(403) : echo)(request, response),
      "/3": inTurn(silence),
    }),
  );
  const list = (signature) =>
    s.write(`${signature}.csv`, ["id,url", ...[1, 2, 3].map((id) => `${id},${site.url(`/${id}?${signature}`)}`)]);
  const run = s.start(list("old"), ["--id-column", "id"]);
  await run.until(async () => site.requests.length === 3 && (await s.status()).pending === 1);
  await run.kill();
  site.answer = echo;
  assertStored(s, (await s.get(list("new"), ["--id-column", "id"])).rows);
  assert.deepEqual(
    site.requests
      .slice(3)
      .map(({ path }) => path)
      .sort(),
    ["/2?new", "/3?new"],
  );
});

test("with an id column, rows that shared a URL each get their own new one", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/gone": reply(404) }));
  const list = (...paths) =>
    s.write(`${paths}.csv`, ["id,url", ...paths.map((path, id) => `${id},${site.url(`/${path}`)}`)]);
  await s.get(list("gone", "gone", "gone"), ["--id-column", "id"]);
  const { rows } = await s.get(list("y", "z", "y"), ["--id-column", "id"]);
  assertStored(s, rows);
  assert.deepEqual([rows.map(({ url }) => url.at(-1)), site.requests.length], [["y", "z", "y"], 3]);
});

test("mirrors are tried in turn, and a wrong checksum leaves no file", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", routes({ "/gone": reply(404) }));
  const sum = ` checksum=sha-256=${sha256(bodyOf(site.url("/right")))}`;
  const { rows } = await s.get(
    [
      ["/gone", "/wrong", "/right"].map((path) => site.url(path)).join("\t"),
      " out=x.iso",
      sum,
      site.url("/other"),
      sum,
    ],
    ["--retries", 0],
  );
  assert.deepEqual(
    [errorsOf(rows), rows[0].final_url, s.files()],
    [[null, "checksum_mismatch"], site.url("/right"), ["x.iso"]],
  );
});

test("standard input is worked on as it comes", async (t) => {
  const s = await scene(t);
  const urls = (await s.web.site("a.test")).urls(3);
  const run = s.start("-", ["--json"], { input: null });
  for (const [index, url] of urls.entries()) {
    run.stdin.write(`${url}\n`);
    await run.until(() => run.stdout.split("\n").length === index + 2);
  }
  run.stdin.end();
  const { code, stdout } = await run.ended;
  assert.deepEqual([code, jsonLines(stdout)], [0, await s.manifest()]);
});

test("the folder remembers its settings, and asks for what it cannot store", async (t) => {
  const s = await scene(t);
  const [big, last] = [await s.web.site("big.test"), await s.web.site("last.test")];
  const lines = [...big.urls(150_000), last.url("/end")];
  const run = s.start(lines, ["--layout", "flat", "--host-delay", "big.test=1h", "-H", "X-Key: s3cret"]);
  await run.until(() => big.requests.length === 1);
  assert.equal((await run.kill("SIGINT")).code, 130);
  assert.match((await s.get(null)).stderr, /-H for X-Key/);
  assert.match((await s.get(null, ["--layout", "tree"])).stderr, /has the layout flat/);
  assert.ok(!readFileSync(join(s.out, ".politeget/frontier.db")).includes("s3cret"));
  await s.start(null, ["-H", "X-Key: k"]).until(() => s.files().includes("end"));
  assert.equal(big.requests.length, 1);
});

test("a half-read list is asked for when it is gone, and read to its end when it is back", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  // The repeats fill the sample that tells the format. The long line then stops the reading, at any speed.
  const start = Array(2000).fill(site.url("/first"));
  assert.equal((await s.get([...start, "x".repeat(17 << 20), site.url("/end")])).code, 2);
  assert.deepEqual((await s.status()).unread, [join(s.home, "list.txt")]);
  rmSync(join(s.home, "list.txt"));
  assert.match((await s.get(null)).stderr, /list\.txt was only partly read, and no longer exists/);
  s.write("list.txt", [...start, site.url("/end")]);
  const { code, rows } = await s.get(null);
  assert.deepEqual([code, rows.map(({ url }) => url)], [0, [site.url("/first"), site.url("/end")]]);
  assert.deepEqual((await s.status()).unread, []);
});
