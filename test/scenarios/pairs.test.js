// Every two features meet in some run that is killed half-way, or are refused by name. SEED=2 draws other runs.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { noise, reply, sha256, slowly } from "../support/answers.js";
import { unpack } from "../support/archives.js";
import { mockStore } from "../support/mock-store.js";
import { lacksProgram } from "../support/needs.js";
import { plain } from "../support/pictures.js";
import { MAIN } from "../support/program.js";
import { ranges } from "../support/ranges.js";
import { freePort, scene, seeded } from "../support/scene.js";
import { warcRecords } from "../support/warc.js";

const FEATURES = {
  flat: ["--layout", "flat"],
  tar: ["--layout", "tar", "--shard-size", 5],
  warc: ["--layout", "warc", "--shard-size", 5],
  where: ["--where", "id <> 'out'"],
  check: ["--existing", "check"],
  trust: ["--existing", "trust"],
  name: ["--name", "{id}.{ext}"],
  disposition: ["--content-disposition"],
  id: ["--id-column", "id"],
  checksums: ["--checksums", "SUMS"],
  split: ["--split", "100k"],
  resize: ["--resize", "border", "--image-size", 16],
  handler: ["--handler", "handler.mjs"],
  robots: ["--opt-outs"],
  refresh: ["--refresh"],
  sync: ["--sync", "--delete"],
  upload: ["--upload", "s3://set"],
  ...(!lacksProgram("redis-server", "--version") && { redis: ["--redis", "URL"] }),
};

const pairOf = (...names) => names.sort().join(" ");

/** Two values of one option. */
const ALTERNATIVES = ["flat tar", "flat warc", "tar warc", "check trust"];
const REFUSED = [
  ...["check", "trust"].flatMap((mode) => ["tar", "warc", "resize", "upload"].map((other) => pairOf(mode, other))),
  "name tar",
  "name warc",
  "disposition warc",
  "refresh tar",
].filter((pair) => pair.split(" ").every((name) => name in FEATURES));

const ROWS = 12;
const random = seeded(process.env.SEED ?? 1);
const shuffled = (items) =>
  items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

/** Sets of features, in which each pair that can work is at least once. */
function* drawRuns() {
  const names = Object.keys(FEATURES);
  const canMeet = (a, b) => a !== b && ![...ALTERNATIVES, ...REFUSED].includes(pairOf(a, b));
  const unmet = new Set(names.flatMap((a) => names.filter((b) => canMeet(a, b)).map((b) => pairOf(a, b))));
  while (unmet.size > 0) {
    const run = shuffled([...unmet])[0].split(" ");
    for (const name of shuffled(names)) {
      const isNew = run.some((other) => unmet.has(pairOf(name, other)));
      if (run.length < 6 && isNew && run.every((other) => canMeet(name, other))) run.push(name);
    }
    for (const a of run) for (const b of run) unmet.delete(pairOf(a, b));
    yield run;
  }
}

const pictures = await Promise.all(["red", "blue"].map((colour) => plain(24, 24, colour).jpeg().toBuffer()));
/** A decoder ignores what follows a picture. The first file is large enough to be split. */
const bodyOf = (row, version) =>
  Buffer.concat([pictures[version - 1], noise(`${row} ${version}`, row === 0 ? 900_000 : 2000)]);
/** Every third URL has no extension, so the first bytes give one. */
const nameOf = (row) => (row % 3 === 2 ? `f${row}` : `f${row}.jpg`);

async function serve(s) {
  const web = { version: 1 };
  const files = ranges(({ url }) => {
    const bytes = bodyOf(Number(/\d+/.exec(url)), web.version);
    return { bytes, etag: `"${web.version}"` };
  });
  const answer = (request, response) => {
    if (request.url === "/robots.txt") return reply(404)(request, response);
    response.setHeader("content-disposition", `attachment; filename="server${/\d+/.exec(request.url) % 4}.jpg"`);
    files(request, response);
  };
  web.site = await s.web.site("a.test", slowly(30, answer));
  return web;
}

async function startCluster(s, folder, env) {
  const port = await freePort();
  const url = `redis://127.0.0.1:${port}`;
  const server = s.launch(["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""]);
  await server.until(() => server.stdout.includes("Ready to accept"));
  let joiner;
  const startJoiner = async () => {
    await joiner?.kill();
    joiner = s.launch([process.execPath, MAIN, "join", "--redis", url, "-o", folder, "--handler", "handler.mjs"], {
      env,
    });
  };
  return { url, startJoiner };
}

/** Every stored file by its path, or by `archive/member`, whether on the disk or in the bucket. */
async function storedFiles(s, store, layout) {
  const files = new Map(s.files().map((path) => [path, readFileSync(join(s.out, path))]));
  for (const [key, { body }] of store.objects) {
    assert.ok(!files.has(key), `${key} is on the disk and in the bucket`);
    files.set(key, body);
  }
  if (!layout) return files;
  for (const [path, bytes] of files) s.write(`copy/${path}`, bytes);
  if (layout === "tar") return unpack(join(s.home, "copy"));
  const responses = (await warcRecords(join(s.home, "copy"))).filter(({ type }) => type === "response");
  return new Map(responses.map(({ path, offset, payload }) => [`${path}/${offset}`, payload]));
}

for (const [index, run] of [...drawRuns()].entries()) {
  const killAfter = 2 + Math.floor(random() * (ROWS - 5));
  test(`killed after ${killAfter} requests, a run with ${run.join(", ")} loses nothing`, async (t) => {
    const has = (name) => run.includes(name);
    const s = await scene(t);
    const web = await serve(s);
    const store = await mockStore(t);
    const { env } = store;
    // With a bucket, every second cluster does without a shared disk.
    const cluster = has("redis")
      ? await startCluster(s, has("upload") && index % 2 === 0 ? "own" : s.out, env)
      : undefined;
    const options = run.flatMap((name) => FEATURES[name]).map((word) => (word === "URL" ? cluster.url : word));

    const numbers = Array.from({ length: ROWS }, (_, row) => row);
    const urls = numbers.map((row) => web.site.url(`/${nameOf(row)}`));
    const lines = ["id,url", ...numbers.map((row) => `f${row},${urls[row]}`)];
    const list = s.write("l.csv", has("where") ? [...lines, `out,${web.site.url("/f14.jpg")}`] : lines);
    s.write("handler.mjs", "export default () => ({ meta: { seen: true } });");
    const start = async () => {
      const md5 = (row) => createHash("md5").update(bodyOf(row, web.version)).digest("hex");
      s.write(
        "SUMS",
        numbers.map((row) => `${md5(row)}  ${nameOf(row)}`),
      );
      await cluster?.startJoiner();
      return s.start(list, options, { env });
    };

    // The user's files are where the server and the first bytes point, and at one path from the list.
    const folder = has("flat") || has("name") ? "" : `a.test_${web.site.port}/`;
    const mayGo = has("check") || has("trust") ? `${folder}f1.jpg` : undefined;
    const strangers = ["f1.jpg", "f2.jpg", "server0.jpg", "server3.jpg"].map((name) => folder + name);
    for (const path of strangers) s.write(`out/${path}`, `mine: ${path}`);

    if (has("sync")) {
      // The earlier list has one row that is left as it is, two with another note, and one that leaves.
      const earlier = s.write("earlier.csv", [
        "id,url,note",
        lines[11],
        `${lines[10]},note`,
        `${lines[8]},note`,
        `gone,${web.site.url("/f13.jpg")}`,
      ]);
      await cluster?.startJoiner();
      s.write("SUMS", [`${"0".repeat(32)}  other`]);
      assert.equal((await s.start(earlier, options, { env }).ended).code, 0);
    }
    if (has("refresh")) {
      assert.equal((await (await start()).ended).code, 0);
      web.version = 2;
    }
    const before = web.site.requests.length;
    const killed = await start();
    await killed.until(() => web.site.requests.length >= before + killAfter);
    await killed.kill();
    const { code, stderr } = await (await start()).ended;
    assert.equal(code, 0, stderr);

    for (const path of strangers.filter((each) => each !== mayGo))
      assert.equal(readFileSync(join(s.out, path), "utf8"), `mine: ${path}`);
    const files = await storedFiles(s, store, ["tar", "warc"].find(has));
    const rows = await s.manifest();
    assert.equal(rows.length, ROWS);
    for (const { url, path, offset, member, sha256: hash, meta } of rows) {
      const row = urls.indexOf(url);
      assert.equal(sha256(files.get([path, member ?? offset ?? []].flat().join("/"))), hash, path);
      const isTrusted = has("trust") && path === mayGo && !has("refresh") && !has("checksums");
      if (!isTrusted) assert.equal(meta.original_sha256 ?? hash, sha256(bodyOf(row, web.version)), path);
    }
    // Archives keep what has left the list, and what a refresh has replaced.
    const samples = ROWS * (1 + Number(has("refresh"))) + Number(has("sync"));
    const paths = new Set([...strangers, ...rows.map(({ path }) => path)]).size;
    const expected = has("tar") ? 2 * samples : has("warc") ? samples : paths;
    assert.equal(files.size, expected, [...files.keys()].join(" "));
  });
}

test("two features that cannot work together are refused by name", async (t) => {
  const s = await scene(t);
  for (const pair of REFUSED) {
    const options = pair.split(" ").map((name) => FEATURES[name]);
    const { code, stderr } = await s.start(["http://a.test/f"], options.flat()).ended;
    assert.equal(code, 2, pair);
    for (const [flag, value] of options) assert.ok(stderr.includes(flag === "--layout" ? value : flag), stderr);
  }
});
