import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echo, inTurn, redirect, reply, routes, sha256, silence } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { until } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

const pathsOf = (site) => site.requests.map(({ path }) => path);
const waiting = (s) =>
  existsSync(join(s.out, ".politeget/lists")) ? readdirSync(join(s.out, ".politeget/lists")) : [];

/** Serves `texts` by path, and answers 304 where it may. */
const lists = (texts) => (request, response) => {
  const text = texts[request.url];
  const etag = `"${sha256(text ?? "")}"`;
  if (text === undefined) return echo(request, response);
  reply(request.headers["if-none-match"] === etag ? 304 : 200, { etag }, text)(request, response);
};

test("a list at a URL is fetched politely, with logins, redirects and retries, and is no row", async (t) => {
  const s = await scene(t);
  const files = await s.web.site("files.test");
  const list = inTurn(reply(500), reply(200, {}, `url,n\n${files.url("/a")},1\n`));
  const site = await s.web.site("a.test", routes({ "/list": redirect("/real.csv"), "/real.csv": list }));
  const options = ["-i", site.url("/list"), "-H", "Authorization: key", "--delay", "50ms", "--max-size", 40];
  const { rows } = await s.get(null, [...options, "--layout", "tar", "--accept-type", "image/*"]);
  assert.deepEqual(
    rows.map(({ url, meta }) => [url, meta]),
    [[files.url("/a"), { n: "1" }]],
  );
  assert.ok(site.requests.every(({ headers }) => headers.authorization === "key") && leastGap(site.requests) >= 50);
  assert.deepEqual([site.requests.length, files.requests[0].headers.authorization, waiting(s)], [4, undefined, []]);
});

test("after a kill the run goes on with the list that it was in, and a later run reads only what has changed", async (t) => {
  const s = await scene(t);
  const files = await s.web.site("files.test");
  const texts = Object.fromEntries([1, 2, 3, 4].map((n) => [`/${n}.txt`, `${files.url(`/f${n}`)}\n`]));
  const site = await s.web.site("a.test", routes({ "/3.txt": silence }, lists(texts)));
  const options = ["-i", site.url("/[1-4].txt"), "--expand"];
  const running = s.start(null, options);
  await until(() => files.requests.length === 2 && site.requests.length === 3);
  assert.ok(waiting(s).length <= 2);
  await until(async () => (await s.status()).ok === 2);
  await running.kill();
  site.answer = lists(texts);
  assert.equal((await s.get(null)).rows.length, 4);
  assert.deepEqual(pathsOf(site), ["/1.txt", "/2.txt", "/3.txt", "/3.txt", "/4.txt"]);
  texts["/2.txt"] += `${files.url("/new")}\n`;
  assertStored(s, (await s.get(null, options)).rows);
  assert.deepEqual(pathsOf(files), ["/f1", "/f2", "/f3", "/f4", "/new"]);
  assert.equal(site.requests.slice(5).filter(({ headers }) => headers["if-none-match"]).length, 4);
});

test("a list that cannot be downloaded is exit 2, without its query, and a plan fetches lists and no row", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  site.answer = routes({ "/gone": reply(404), "/l": reply(200, {}, site.urls(3).join("\n")) });
  const { code, stderr } = await s.get(null, ["-i", site.url("/gone?token=x")]);
  assert.deepEqual(
    [code, stderr.trim()],
    [2, `politeget: the list ${site.url("/gone")} cannot be downloaded: the server answered 404 Not Found`],
  );
  const { stdout } = await s.run([
    "plan",
    "-i",
    site.url("/l"),
    "--first",
    2,
    "--json",
    "--dns-server",
    s.web.dns.server,
  ]);
  assert.deepEqual([JSON.parse(stdout).rows, pathsOf(site)], [2, ["/gone?token=x", "/l"]]);
});

test("a sitemap index is followed, each sitemap once, and not without end", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const entries = (root, tag, paths) =>
    `<${root}>${paths.map((path) => `<${tag}><loc>${site.url(path)}</loc></${tag}>`).join("")}</${root}>`;
  const index = (...paths) => entries("sitemapindex", "sitemap", paths);
  const pages = (...paths) => entries("urlset", "url", paths);
  site.answer = lists({
    "/i": index("/1", "/j", "/empty"),
    "/j": index("/i", "/1", "/2"),
    "/1": pages("/a"),
    "/2": pages("/b"),
    "/empty": pages(),
  });
  assertStored(s, (await s.get(null, ["-i", site.url("/i")])).rows);
  assert.deepEqual(pathsOf(site).sort(), ["/1", "/2", "/a", "/b", "/empty", "/i", "/j"]);
  site.answer = (request, response) => reply(200, {}, index(`${request.url}x`))(request, response);
  assert.match(
    (await s.get(null, ["-i", s.write("local.xml", index("/x"))])).stderr,
    /indexes nested more than 4 deep/,
  );
});

test("a range of a billion starts at once, and the folder goes on with it", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  for (const [list, options] of [
    [site.url("/[1-1000000000]"), ["--expand"]],
    [null, []],
  ]) {
    const [running, before] = [s.start(list, [...options, "--delay", "20ms"]), site.requests.length];
    await until(() => site.requests.length > before + 2);
    await running.kill();
  }
  assert.deepEqual(pathsOf(site).slice(0, 3), ["/1", "/2", "/3"]);
});

test("a trial keeps to its part when it is run again, and grows into the whole", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const urls = site.urls(200);
  const both = [s.write("1.txt", urls.slice(0, 3)), s.write("2.txt", urls.slice(3))];
  const got = async (list, ...options) => (await s.get(list, options)).rows.map(({ url }) => url);
  for (const list of [both[0], both[0], null])
    assert.deepEqual(await got(list, ...(list ? [both[1], "--first", 5] : [])), urls.slice(0, 5));
  const some = await got(both[0], both[1], "--sample", "30%");
  assert.ok(some.length > 35 && some.length < 95, `${some.length}`);
  assert.deepEqual([(await got(both[0], both[1])).length, site.requests.length], [200, 200]);
});

test("a URL argument that looks like a list or a range gets a word on the way", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const { stderr } = await s.get(site.url("/p[1-3].csv"), ["--url-column", "image"]);
  assert.match(stderr, /give it with -i.*add --expand/s);
});

test("a list that --first had no room for gives its rows when it is named alone", async (t) => {
  const s = await scene(t);
  const urls = (await s.web.site("a.test")).urls(6);
  const [a, b] = [s.write("a.txt", urls.slice(0, 3)), s.write("b.txt", urls.slice(3))];
  await s.get(a, [b, "--first", 2]);
  assert.equal((await s.get(b, ["--first", 2])).rows.length, 4);
});

test("a remote list that could not be read is asked for again, and an index may name the next list", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const texts = {
    "/1": `<sitemapindex><sitemap><loc>${site.url("/2")}</loc></sitemap></sitemapindex>`,
    "/2": "<html>",
  };
  site.answer = lists(texts);
  const options = ["-i", site.url("/[1-2]"), "--expand"];
  assert.equal((await s.get(null, options)).code, 2);
  texts["/2"] = site.url("/f");
  assertStored(s, (await s.get(null, options)).rows);
});
