import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { echo, reply } from "../support/answers.js";
import { plain } from "../support/pictures.js";
import { assertStored, scene } from "../support/scene.js";

test("a folder keeps its caption column for the lists that have it, and doubles no row", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const list = (n, column) => s.write(`${n}.csv`, [`url,${column}`, `${site.url(`/${n}.bin`)},words ${n}`]);
  await s.get(list(0, "text"), ["--layout", "tar"]);
  await s.get(list(1, "text"), ["--caption-column", "text"]);
  assert.match((await s.get(list(2, "title"))).stderr, /no captions since it has no column "text"/);
  await s.get(list(3, "TEXT"));
  const { rows } = await s.get(list(0, "text"), [list(1, "text")]);
  const captions = rows.map(({ path, member }) =>
    String(execFileSync("tar", ["-tf", join(s.out, path)])).includes(member.replace("bin", "txt")),
  );
  assert.deepEqual(captions, [false, true, false, true]);
});

test("a run that lacks an option of the last run's is warned, unless it goes on without a list", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const options = ["--robots", "--max-size", "1M", "--existing", "keep", "--retries", 1, "--name", "x/{name}"];
  await s.get([site.url("/1")], options);
  assert.doesNotMatch((await s.get(null, ["-H", "X-Key: secret"])).stderr, /last run/);
  const { stderr } = await s.get([site.url("/2")], ["-v", "--max-size", "2M"]);
  assert.match(stderr, /warning: .*last run had --robots, --name, -H for X-Key, and this run does not.*getting /s);
});

test("name and checksum columns that do not match the URL columns in number are refused", async (t) => {
  const s = await scene(t);
  const columns = (option, names) => names.flatMap((name) => [option, name]);
  const options = [...columns("--url-column", [1, 2, 3]), ...columns("--checksum-column", [4, 5])];
  const { code, stderr } = await s.get(["http://a.test/"], options);
  assert.equal(code, 2);
  assert.match(stderr, /--checksum-column is given 2 times for 3 URL columns/);
});

test("in {ext} the first bytes win over a script's extension, which stays if they tell nothing", async (t) => {
  const s = await scene(t);
  const picture = reply(200, {}, await plain(8, 8).png().toBuffer());
  const library = reply(200, {}, "MZ".padEnd(64, "\0"));
  const answerTo = ({ url }) => (url.includes("?") ? picture : url.endsWith(".dll") ? library : echo);
  const site = await s.web.site("a.test", (...args) => answerTo(args[0])(...args));
  const paths = ["/image.php?id=3", "/Get.ASHX?id=4", "/page.php", "/photo.jpg?v=1", "/zlib.dll"];
  for (const lines of [[], ["# edited"]]) {
    const { rows } = await s.get([...lines, ...paths.map((path) => site.url(path))], ["--name", "{stem}.{ext}"]);
    assert.deepEqual(
      rows.map(({ path }) => path),
      ["image.png", "Get.png", "page.php", "photo.jpg", "zlib.dll"],
    );
  }
  assert.equal(site.requests.length, paths.length);
});

for (const kind of ["URL", "file"]) {
  test(`dead sitemaps of an index in a ${kind} cost no other, and the next run asks for them again`, async (t) => {
    const s = await scene(t);
    const site = await s.web.site("a.test");
    const entries = (root, tag, paths) =>
      `<${root}>${paths.map((path) => `<${tag}><loc>${site.url(path)}</loc></${tag}>`).join("")}</${root}>`;
    const index = entries("sitemapindex", "sitemap", ["/gone", "/page", "/good"]);
    const pages = (...paths) => reply(200, {}, entries("urlset", "url", paths));
    const answers = { "/i": reply(200, {}, index), "/gone": reply(404), "/page": reply(200, {}, "<html>") };
    const serve = (others) => {
      const table = { ...answers, ...others };
      site.answer = (request, response) => (table[request.url] ?? echo)(request, response);
    };
    const input = ["-i", kind === "URL" ? site.url("/i") : s.write("index.xml", index)];
    const get = async (options) => {
      const { code, stderr, rows } = await s.get(null, options);
      assertStored(s, rows);
      return { code, stderr, paths: rows.map(({ url }) => new URL(url).pathname).join(" ") };
    };

    serve({ "/good": pages("/a") });
    const first = await get(input);
    assert.deepEqual([first.code, first.paths], [1, "/a"]);
    assert.match(first.stderr, /2 sitemaps could not be read/);
    assert.match(first.stderr, /warning: .*\/gone .*404/);
    assert.match(first.stderr, /warning: .*\/page is a web page/);
    serve({ "/good": pages("/a", "/b") });
    assert.equal((await get(input)).paths, "/a /b");
    serve({ "/good": pages("/a", "/b"), "/gone": pages("/c"), "/page": pages("/d") });
    const last = await get([]);
    assert.deepEqual([last.code, last.paths], [0, "/a /b /c /d"]);
  });
}
