// Later runs on a folder whose files are in the bucket: a refresh that is killed, and checksums that come late.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { file, reply, sha256 } from "../support/answers.js";
import { lacksStore as skip, startStore } from "../support/bucket.js";
import { scene } from "../support/scene.js";

const store = skip ? undefined : await startStore();
after(() => store?.close());

let prefixes = 0;

const version = (number, name) => Buffer.from(`version ${number} of ${name}`);

/** Three files at version 1, fetched and uploaded. The test changes what is served through `answers`. */
async function uploaded(t) {
  const [s, { env }] = [await scene(t), await store.relay(t)];
  const prefix = `set${++prefixes}/`;
  const names = ["a", "b", "c"];
  const answers = Object.fromEntries(names.map((name) => [name, file(version(1, name))]));
  const site = await s.web.site("a.test", (request, response) => answers[request.url.slice(1)](request, response));
  const list = names.map((name) => site.url(`/${name}`));
  const options = ["--layout", "flat", "--upload", `s3://sets/${prefix}`];
  const get = async (...more) => {
    const { code, stderr, rows } = await s.get(list, [...options, ...more], { env });
    assert.equal(code, 0, stderr);
    return rows;
  };
  /** Every row is `ok` under its first name, and describes its object, which has these bytes. */
  const assertHolds = async (rows, bodies) => {
    const objects = await Promise.all(names.map((name) => store.get(prefix + name)));
    assert.deepEqual(objects.map(String), bodies.map(String));
    assert.deepEqual(
      rows.map((row) => [row.status, row.path, row.sha256]),
      names.map((name, index) => ["ok", name, sha256(objects[index])]),
    );
    assert.deepEqual([await store.keys(prefix), s.files()], [names, []]);
  };
  return { s, env, site, answers, list, options, get, assertHolds, rows: await get() };
}

/** No signal from outside can hit the moment between a file's naming and its result, so the program sends its own. */
const killOnceNamed = (path) => `
  const fs = require("node:fs");
  for (const name of ["linkSync", "renameSync"]) {
    const real = fs[name];
    fs[name] = (from, to) => {
      real(from, to);
      if (to === ${JSON.stringify(path)}) process.kill(process.pid, "SIGKILL");
    };
  }
  require("node:module").syncBuiltinESMExports();`;

for (const [what, answer, kept] of [
  ["404", reply(404), 2],
  ["a third version", file(version(3, "b")), 3],
]) {
  test(`rows match their objects when a refresh is killed as it names a file, and then gets ${what}`, {
    skip,
  }, async (t) => {
    const { s, env, answers, list, options, get, assertHolds } = await uploaded(t);
    const path = join(s.out, "b");
    answers.b = file(version(2, "b"));
    const NODE_OPTIONS = `--require ${JSON.stringify(s.write("kill.cjs", killOnceNamed(path)))}`;
    const { signal } = await s.start(list, [...options, "--refresh"], { env: { ...env, NODE_OPTIONS } }).ended;
    assert.deepEqual([signal, readFileSync(path)], ["SIGKILL", version(2, "b")]);

    answers.b = answer;
    const bodies = [version(1, "a"), version(kept, "b"), version(1, "c")];
    await assertHolds(await get("--refresh"), bodies.with(1, version(2, "b")));
    await assertHolds(await get("--refresh"), bodies);
    await assertHolds(await get(), bodies);
  });
}

test("md5 checksums given after the upload cost a request only where the object has another sum", {
  skip,
}, async (t) => {
  const { s, site, answers, get, assertHolds, rows } = await uploaded(t);
  const bodies = rows.map(({ path }) => version(1, path));
  const sums = () =>
    s.write(
      "MD5SUMS",
      rows.map(({ path }, index) => `${createHash("md5").update(bodies[index]).digest("hex")}  ${path}`),
    );
  assert.deepEqual([await get("--checksums", sums()), site.requests.length], [rows, 3]);
  await assertHolds(rows, bodies);

  bodies[1] = version(2, "b");
  answers.b = file(bodies[1]);
  await assertHolds(await get("--checksums", sums()), bodies);
  assert.equal(site.requests.length, 4);
});
