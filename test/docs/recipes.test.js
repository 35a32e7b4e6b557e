// Runs the lists, commands and Python of docs/recipes.md, with loopback servers in place of the page's hosts.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { readXlsx } from "hucre";
import { parquetWriteBuffer } from "hyparquet-writer";
import sharp from "sharp";
import { bodyOf, file, noise, reply, routes } from "../support/answers.js";
import { table, unpack } from "../support/archives.js";
import { cluster, lacksCluster } from "../support/cluster.js";
import { mockStore } from "../support/mock-store.js";
import { lacksProgram } from "../support/needs.js";
import { plain } from "../support/pictures.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";
import { warcRecords } from "../support/warc.js";

const PAGE = readFileSync(new URL("../../docs/recipes.md", import.meta.url), "utf8");
const PYTHON = "/usr/bin/python3";
const lacksPython = lacksProgram(PYTHON, "-c", "import sqlite3");

/** `politeget` for the page's commands. Those that look up hosts ask the test's name server, and do not wait long. */
const shimFor = (s) => `#!/bin/sh
case "$1" in
  join | manifest | repack | verify) ;;
  *) set -- "$@" --dns-server ${s.web.dns.server} --delay 50ms ;;
esac
exec "${process.execPath}" "${MAIN}" "$@"
`;

/** One section of the page. Each of its hosts gets a server, with the answer that `answers` has for it. */
async function recipe(s, title, answers = {}, env = {}) {
  let text = PAGE.split(/^## /m).find((section) => section.startsWith(`${title}\n`));
  const sites = {};
  for (const host of new Set(text.match(/(?<=https:\/\/)[\w.]+/g))) {
    sites[host] = await s.web.site(host, answers[host], { tls: true });
    text = text.replaceAll(`https://${host}`, sites[host].url(""));
  }
  text = text.replaceAll("s3://my-sets/", "s3://set/");
  chmodSync(s.write("bin/politeget", shimFor(s)), 0o755);
  const PATH = join(s.home, "bin") + delimiter + process.env.PATH;
  const start = (...command) => s.launch(command, { env: { ...env, PATH } });
  const blocks = (language) =>
    [...text.matchAll(/^```(\w+)\n(.*?)^```/gms)].filter(([, name]) => name === language).map(([, , code]) => code);
  return {
    sites,
    blocks,
    start,
    /** The rows of the section's table, without its header. */
    cells: text
      .match(/^\| .*/gm)
      ?.slice(1)
      .map((line) => line.slice(2, -2).replaceAll("`", "").split(" | ")),
    /** Runs a block of commands, each of which must succeed. */
    shell: (index) => succeeds(start("bash", "-ec", blocks("sh")[index])),
  };
}

async function succeeds(running) {
  const ended = await running.ended;
  assert.equal(ended.code, 0, ended.stderr);
  return ended;
}

const read = (s, path) => readFileSync(join(s.home, path));
const namesIn = (s, folder) => readdirSync(join(s.home, folder)).filter((name) => name !== ".politeget");
const pathsAsked = (site) => site.requests.splice(0).map(({ path }) => path);
const membersOf = (folder, ending) =>
  [...unpack(folder)].filter(([name]) => name.endsWith(ending)).map(([, bytes]) => bytes);

test("the image set has the images with a good score, resized and with their captions", async (t) => {
  const s = await scene(t);
  const { cells, shell, sites } = await recipe(s, "An image set", {
    "photos.example": file(await plain(80, 40).jpeg().toBuffer()),
    "blog.example": file(await plain(40, 80, "blue").png().toBuffer()),
  });
  const rows = [...cells, [sites["blog.example"].url("/copy.png"), cells[2][1], "0.5"]];
  const columnData = [
    { name: "url", data: rows.map(([url]) => url) },
    { name: "caption", data: rows.map(([, caption]) => caption) },
    { name: "similarity", data: rows.map(([, , score]) => Number(score)) },
  ];
  s.write("images.parquet", Buffer.from(parquetWriteBuffer({ columnData })));
  await shell(0);
  assert.deepEqual(pathsAsked(sites["photos.example"]), ["/bicycle.jpg"]);
  const training = join(s.home, "training");
  assert.deepEqual(membersOf(training, ".txt").map(String).sort(), ["A red bicycle", "Boats in a harbour"]);
  const images = await Promise.all(membersOf(training, ".jpg").map((bytes) => sharp(bytes).metadata()));
  assert.deepEqual(
    images.map(({ format, width, height }) => [format, width, height]),
    Array(2).fill(["jpeg", 256, 256]),
  );
});

test("the science archive keeps a whole file, resumes half of one, and replaces one that is damaged later", async (t) => {
  const s = await scene(t);
  const bodyFor = (name) => noise(name, 200_000);
  const { blocks, shell, sites } = await recipe(s, "A science archive", {
    "archive.example": (request, response) => file(bodyFor(request.url.replace("/release-4/", "")))(request, response),
  });
  const site = sites["archive.example"];
  const md5 = (name) => createHash("md5").update(bodyFor(name)).digest("hex");
  s.write(
    "MD5SUMS",
    blocks("text")[0].replace(/^\w+ +(.+)/gm, (_, name) => `${md5(name)}  ${name}`),
  );
  const names = ["sample1.bam", "sample2.bam", "sample3.bam"];
  const assertWhole = () => {
    assert.deepEqual(namesIn(s, "reads"), names);
    for (const name of names) assert.ok(read(s, `reads/${name}`).equals(bodyFor(name)), name);
  };
  s.write("reads/sample1.bam", bodyFor("sample1.bam"));
  s.write("reads/sample2.bam", bodyFor("sample2.bam").subarray(0, 100_000));
  await shell(0);
  assertWhole();
  assert.equal(site.requestsFor("/release-4/sample2.bam")[0].headers.range, "bytes=100000-");
  assert.deepEqual(pathsAsked(site).sort(), ["/release-4/sample2.bam", "/release-4/sample3.bam"]);

  s.write("reads/sample3.bam", bodyFor("damage"));
  await shell(1);
  assertWhole();
  assert.deepEqual(pathsAsked(site), ["/release-4/sample3.bam"]);
});

test("the shop's sheet comes back with its broken link, and only the corrected link is downloaded again", async (t) => {
  const s = await scene(t);
  const { blocks, shell, sites, start } = await recipe(s, "A shop's sheet", {
    "supplier.example": routes({ "/media/old-link.jpg": reply(404) }),
  });
  const site = sites["supplier.example"];
  const results = async () => {
    const [header, ...rows] = (await readXlsx(read(s, "results.xlsx"))).sheets[0].rows;
    return rows.map((row) => `${row[header.indexOf("Product")]}: ${row[header.indexOf("status")]}`);
  };
  const [sheet] = blocks("csv");
  s.write("products.csv", sheet);
  // Without -e, because the broken link gives the download exit code 1.
  await succeeds(start("bash", "-c", blocks("sh")[0]));
  assert.deepEqual(await results(), ["Blue mug: ok", "Wool cap: failed", "Steel pen: ok"]);
  assert.equal(pathsAsked(site).length, 3);

  s.write("products.csv", sheet.replace("old-link", "9001").replace(/^PEN.*\n/m, ""));
  await shell(0);
  assert.deepEqual(await results(), ["Blue mug: ok", "Wool cap: ok", "Steel pen: skipped"]);
  assert.deepEqual(pathsAsked(site), ["/media/9001.jpg"]);
  assert.deepEqual(namesIn(s, "pictures"), ["CAP-07.jpg", "MUG-01.jpg", "PEN-12.png"]);
  assert.equal(String(read(s, "pictures/CAP-07.jpg")), String(bodyOf(site.url("/media/9001.jpg"))));
});

test("the second night adds only new and changed pages, and the export has the newest that are allowed", async (t) => {
  const s = await scene(t);
  const { blocks, shell, sites } = await recipe(s, "A nightly corpus");
  const site = sites["news.example"];
  const page = (text, headers) => reply(200, { "content-type": "text/html", ...headers }, text);
  const night = async (more, pages) => {
    const entries = more.map((path) => `<url><loc>${site.url(path)}</loc></url>`).join("");
    site.answer = routes({
      "/robots.txt": reply(200, {}, "User-agent: *\nContent-Usage: /members/ train-ai=n\n"),
      "/sitemap.xml": reply(200, {}, blocks("xml")[0].replace("</urlset>", `${entries}</urlset>`)),
      "/budget.html": page("budget"),
      ...pages,
    });
    await shell(0);
    const records = await warcRecords(join(s.home, "corpus"));
    return records.flatMap(({ type, path, payload }) => (type === "response" ? `${path[4]} ${payload}` : [])).sort();
  };
  const first = await night(["/old.html", "/poem.html", "/sale.html", "/members.html"], {
    "/members.html": page("members", { "tdm-reservation": "1" }),
    "/sale.html": page("sale"),
    "/weather.html": page("rain"),
    "/old.html": page("old"),
    "/poem.html": page("poem"),
  });
  assert.deepEqual(first, ["0 budget", "0 old", "0 poem", "0 rain", "0 sale"]);
  const second = await night(["/new.html", "/poem.html", "/sale.html", "/members.html"], {
    "/members.html": page("members"),
    "/sale.html": reply(404),
    "/weather.html": page("sun"),
    "/new.html": page("new"),
    "/poem.html": page("poem", { "tdm-reservation": "1" }),
  });
  assert.deepEqual(second, [...first, "1 members", "1 new", "1 sun"]);
  assert.deepEqual(site.requestsFor("/members/essay.html"), []);

  await shell(1);
  const dataset = readdirSync(s.home).find((name) => name.startsWith("dataset-"));
  const exported = (await table(join(s.home, dataset))).map(({ content }) => String(Buffer.from(content)));
  assert.deepEqual(exported.sort(), ["budget", "members", "new", "sun"]);
});

test("a machine that joins puts the files of the list into the bucket", { skip: lacksCluster }, async (t) => {
  const [{ s, url, startRedis }, store] = [await cluster(t, 0), await mockStore(t)];
  const { blocks, start } = await recipe(s, "Several machines", {}, { ...store.env, REDIS_URL: url });
  const [list] = blocks("text");
  s.write("urls.txt", list);
  await startRedis();
  // With exec, the end of the test stops politeget itself and not only its shell.
  await Promise.all(blocks("sh").map((command) => succeeds(start("bash", "-c", `exec ${command}`))));
  for (const [key, { body }] of store.objects) s.write(`bucket/${key}`, body);
  const stored = [...unpack(join(s.home, "bucket/scans"))].filter(([name]) => !name.endsWith(".json"));
  const wanted = list.trim().split("\n");
  assert.deepEqual(stored.map(([, bytes]) => String(bytes)).sort(), wanted.map(bodyOf).map(String).sort());
});

const MAKE_DATABASE = `import json, sqlite3
with sqlite3.connect("papers.db") as db:
    db.execute("CREATE TABLE papers (id INTEGER, url TEXT)")
    db.executemany("INSERT INTO papers VALUES (?, ?)", json.load(open("rows.json")))`;

test("the Python program gets every result of a list that overfills both pipes", { skip: lacksPython }, async (t) => {
  const s = await scene(t);
  const { blocks, cells, start } = await recipe(s, "From Python", {
    "journal.example": routes({ "/pdf/withdrawn.pdf": reply(404) }),
  });
  const run = () => start(PYTHON, "-c", blocks("python")[0]);
  // Rows with one URL share a download, so these cost one request.
  const long = `${cells[0][1].replace("1041", "1042")}?${"x".repeat(1000)}`;
  const rows = [...cells, ...Array.from({ length: 2000 }, (_, index) => [index + 3, long])];
  s.write("rows.json", JSON.stringify(rows));
  await succeeds(start(PYTHON, "-c", MAKE_DATABASE));
  const { stdout } = await succeeds(run());
  assert.deepEqual([stdout.match(/\n/g).length, stdout.match(/^\d+ ok /gm).length], [2002, 2001]);
  assert.match(stdout, /^2 failed http_status$/m);
  assert.equal(String(read(s, `papers/${/^1 ok (.+)/m.exec(stdout)[1]}`)), String(bodyOf(cells[0][1])));
  assert.equal((await succeeds(run())).stdout, "");
});

test("the Python program fails when politeget cannot do its work", { skip: lacksPython }, async (t) => {
  const s = await scene(t);
  const { blocks, cells, start } = await recipe(s, "From Python");
  s.write("rows.json", JSON.stringify(Array(10_000).fill(cells[0])));
  await succeeds(start(PYTHON, "-c", MAKE_DATABASE));
  s.write("papers", "a file where the folder should be");
  const { code, stderr } = await start(PYTHON, "-c", blocks("python")[0]).ended;
  assert.equal(code, 1);
  assert.match(stderr, /politeget stopped with exit code 2\n$/);
});
