import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { download } from "../../dist/src/index.js";
import { echo, inTurn, reply, routes, sha256 } from "../support/answers.js";
import { plain } from "../support/pictures.js";
import { errorsOf, scene } from "../support/scene.js";

const pathsOf = (rows) => rows.map(({ url }) => new URL(url).pathname.slice(1, -4)).join();

test("--where chooses rows for get, plan and manifest, and with --sync the others leave", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  const list = s.write("l.csv", [
    "link,Score,status",
    ...site.urls(6).map((url, index) => `${url},${index * 4},s${index}`),
  ]);
  const typo = await s.get(list, ["--where", '"scor" > 1']);
  assert.deepEqual([typo.code, site.requests.length, s.files()], [2, 0, []]);
  assert.match(typo.stderr, /"scor".* only link, Score, status/);

  const plan = await s.run(["plan", list, "--json", "--where", "score > 9", "--dns-server", s.web.dns.server]);
  assert.equal(JSON.parse(plan.stdout).rows, 3);
  assert.equal(
    pathsOf((await s.get(list, ["--where", "score > 3 and url not like '%5.txt'", "--first", 3])).rows),
    "1,2,3",
  );
  const synced = await s.get(list, ["--where", "score > 9", "--sync"]);
  assert.deepEqual(errorsOf(synced.rows), ["unlisted", "unlisted", null, null, null]);
  assert.equal(pathsOf(await s.manifest("--where", "status = 'ok' and list_status <> 's4' and score < 20")), "3");
  assert.equal((await s.run(["manifest", s.out, "--where", "scor > 1"])).code, 2);
  const none = await s.get(list, ["--where", "status = 'S3'", "--sync", "--delete"]);
  assert.deepEqual([none.code, s.files().length], [2, 5]);
  assert.match((await s.get(list)).stderr, /last run had --where/);
});

test("--where sees the URL of a plain list or a range, and a program's columns", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("127.0.0.1");
  const where = ["--where", "url glob '*[13].txt'"];
  await s.get(site.urls(3), where);
  assert.equal(pathsOf((await s.get(site.url("/[2-4].txt"), [...where, "--expand"])).rows), "1,3");
  assert.equal((await s.get(site.urls(3), ["--where", "score > 1"])).code, 2);
  const run = download({ output: s.out, delay: 0, where: "score > 1" });
  for (const score of [1, 5]) await run.request({ url: site.url(`/s${score}.txt`), meta: { score } });
  run.end();
  await run.finished;
  assert.equal(pathsOf(await s.manifest()), "1,3,s5");
});

test("repack writes Parquet with pictures in image and other files in content", async (t) => {
  const s = await scene(t);
  const picture = await plain(8, 8).png().toBuffer();
  const site = await s.web.site(
    "a.test",
    routes({ "/p": reply(200, { "content-type": "image/png" }, picture), "/e": reply(200) }),
  );
  const lines = ["/p", "/fake.jpg", "/e", "/left"].map((path, index) => `${site.url(path)},own${index},${index}`);
  const { rows } = await s.get(s.write("l.csv", ["url,Image,score", ...lines]));
  const { code, stderr } = await s.run(["repack", s.out, "-o", "hub", "--format", "parquet", "--where", "score < 3"]);
  assert.equal(code, 0, stderr);
  const file = new Uint8Array(readFileSync(join(s.home, "hub/00000.parquet"))).buffer;
  const records = await parquetReadObjects({ file, utf8: false });
  assert.deepEqual(
    records.map(({ image, content, list_Image }) => [image?.path, sha256(image?.bytes ?? content), list_Image]),
    ["000000000.png", undefined, undefined].map((path, index) => [path, rows[index].sha256, `own${index}`]),
  );
  assert.deepEqual(JSON.parse(parquetMetadata(file).key_value_metadata[0].value).info.features, {
    image: { _type: "Image" },
  });
});

test("--opt-outs skips what each signal reserves, and the report counts them", async (t) => {
  const s = await scene(t);
  const robots = [
    "User-agent: other\nContent-Usage: /free train-ai=n",
    "User-agent: *\nContent-Usage: /usage train-ai=n\nContent-Usage: /usage/open/ train-ai=y\nDisallow: /no",
    "Content-Usage: /tie train-ai=y\ncontent-usage:/tie\tsearch=y, train-ai=n;why=x # a note",
    "Content-Signal: /signal search=yes, ai-train=no",
  ].join("\n");
  const sent = {
    "/h1": { "content-usage": "search=y, train-ai=n" },
    "/h2": { "content-signal": "search=yes; ai-train=no" },
    "/h3": { "tdm-reservation": "1" },
    "/willing": { "content-usage": "train-ai=n, train-ai=y", "content-signal": "search=no", "tdm-reservation": "0" },
  };
  const site = await s.web.site("a.test", (request, response) =>
    (request.url === "/robots.txt" ? reply(200, {}, robots) : sent[request.url] ? reply(200, sent[request.url]) : echo)(
      request,
      response,
    ),
  );
  const reserved = ["/usage/a", "/tie", "/signal", "/h1", "/h2", "/h3"];
  const urls = [...reserved, "/no", "/free", "/usage/open/a", "/willing"].map((path) => site.url(path));
  const { code, rows } = await s.get(urls, ["--opt-outs"]);
  assert.deepEqual([code, errorsOf(rows)], [0, [...reserved.map(() => "opted_out"), "robots", null, null, null]]);
  assert.deepEqual(
    reserved.map((path) => site.requestsFor(path).length),
    [0, 0, 0, 1, 1, 1],
  );
  const page = (await s.run(["report", s.out])).stdout.replace(/<[^>]*>/g, " ").replace(/ +/g, " ");
  assert.match(page, /Content-Usage: train-ai=n in robots.txt 2 1 .*tdm-reservation: 1 in a header 1 1/s);
  const plainRobots = await s.start(urls, ["--robots", "-o", "other", "--json"]).ended;
  assert.equal(plainRobots.stdout.match(/"ok"/g).length, 9);
});

for (const layout of ["tree", "warc"]) {
  test(`a refresh of a ${layout} that meets an opt-out skips the row, even with a 304`, async (t) => {
    const s = await scene(t);
    const reserved = { "tdm-reservation": "1" };
    const tagged = reply(200, { etag: '"1"' }, "text");
    const site = await s.web.site(
      "a.test",
      routes({
        "/robots.txt": reply(404),
        "/0.txt": inTurn(tagged, reply(200, reserved, "text"), reply(200, {}, "new")),
        "/1.txt": inTurn(tagged, reply(304, reserved), tagged),
      }),
    );
    const first = await s.get(site.urls(3), ["--opt-outs", "--layout", layout]);
    assert.deepEqual(errorsOf((await s.get(null, ["--refresh"])).rows), ["opted_out", "opted_out", null]);
    assert.equal((await s.run(["verify", s.out])).code, 0);
    const { rows } = await s.get(null, ["--retry-failed"]);
    assert.deepEqual([errorsOf(rows), rows[0].sha256], [[null, null, null], sha256("new")]);
    if (layout === "tree")
      assert.deepEqual(
        s.files(),
        first.rows.map(({ path }) => path),
      );
  });
}

test("the report shows pictures and their captions only when it is asked to", async (t) => {
  const s = await scene(t);
  const [notice, other] = await Promise.all([10, 20].map((side) => plain(side, side).png().toBuffer()));
  const site = await s.web.site(
    "a.test",
    routes({ "/0.txt": reply(200, {}, other), "/1.txt": echo }, reply(200, {}, notice)),
  );
  const list = s.write("l.csv", ["url,text", ...site.urls(5).map((url, index) => `${url},<b>caption ${index}`)]);
  await s.get(list, ["--layout", "tar", "--caption-column", "text"]);
  assert.doesNotMatch((await s.run(["report", s.out])).stdout, /<img|caption 0/);
  const page = (await s.run(["report", s.out, "--images"])).stdout;
  assert.deepEqual(page.match(/(?<=&#60;b&#62;caption )\d/g), ["0", "2", "3", "4"]);
  assert.match(page, new RegExp(`3 URLs</b> on a.test<br><code>${sha256(notice).slice(0, 16)}`));
  assert.equal(page.match(/<img alt="" src="data:image\/webp/g).length, 5);
});
