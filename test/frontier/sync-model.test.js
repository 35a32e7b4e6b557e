// Any series of edits, runs and kills ends like a fresh folder with the last list. Only the network and the parser are left out.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { beginRun } from "../../dist/src/frontier/begin.js";
import { openToChange, requireRun } from "../../dist/src/frontier/db/folder.js";
import { Importer } from "../../dist/src/frontier/import/importer.js";
import { prepareRow } from "../../dist/src/frontier/import/prepare.js";
import { pagesByRow } from "../../dist/src/frontier/queries/manifest.js";
import { Recorder } from "../../dist/src/frontier/recorder.js";
import { readTotals } from "../../dist/src/frontier/tables/results.js";
import { toRow } from "../../dist/src/lists/entries.js";
import { failure } from "../../dist/src/model/outcome.js";
import { detailsOf, newResult, STATUSES } from "../../dist/src/model/result.js";
import { settle } from "../../dist/src/settings/settings.js";
import { sha256 } from "../support/answers.js";
import { seeded } from "../support/scene.js";

const SERIES = Number(process.env.SERIES ?? 6);

/** A file holds its URL, so that a wrong one shows. */
function download(fetch, output) {
  const detailsWith = (file) => JSON.stringify(detailsOf({}, { answered: true, attempts: 1 }, file));
  if (fetch.url.includes("dead")) return [failure("http_status", "", { status: 404 }), detailsWith({})];
  if (fetch.path) {
    const path = join(output, fetch.path);
    if (existsSync(path)) assert.equal(sha256(readFileSync(path)), fetch.previous?.sha256, `${path} may be replaced`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, fetch.url);
  }
  return [{ kind: "stored", bytes: fetch.url.length }, detailsWith({ sha256: sha256(fetch.url) })];
}

/** With `steps`, it is killed after so many changes, and keeps those that happened to be committed. Gives the URLs fetched. */
async function run(output, list, options, random, steps = Infinity) {
  const { settings, remember } = settle({ output, threads: 1, ...options });
  const { db, close } = openToChange(output);
  const start = { settings, remember, sources: [{ kind: "stdin" }], goingOn: false, open: false };
  const plan = beginRun(db, start);
  const { hosts, queue, claims } = plan.tables;
  const recorder = new Recorder(plan.tables, { count() {} }, plan.unfinished);
  const commit = () => {
    recorder.write();
    for (const host of queue.save()) hosts.put(host);
    hosts.save();
    claims.save();
    db.commit();
  };
  const hooks = {
    over: false,
    change(work) {
      if (hooks.over) return;
      work();
      if (random() < 0.5) commit();
      hooks.over = --steps <= 0;
    },
    settle: async () => hooks.change(commit),
    post() {},
    firstHost() {},
  };
  const reader = {
    checksums: async () => undefined,
    async *read() {
      for (let at = 0; at < list.length; at += 3)
        yield { kind: "rows", rows: list.slice(at, at + 3).map((entry) => prepareRow(toRow(entry, {}), settings)) };
    },
    close() {},
  };
  commit();
  const importer = new Importer(start, plan, reader, hooks);
  await importer.run();
  while (!hooks.over && importer.existing.left.files > 0) await sleep(2);
  await importer.existing.close();
  const fetched = [];
  if (!hooks.over) commit();
  for (let id = 1; id <= hosts.count && !hooks.over; id++) {
    for (const fetch of queue.take(hosts.get(id), 1000)) {
      recorder.add(newResult(fetch, id, 0, ...download(fetch, output)), fetch.path ? undefined : [0, 0]);
      fetched.push(fetch.url);
    }
    commit();
  }
  close();
  return fetched;
}

function resultsOf(output) {
  const db = requireRun(output);
  const [results, totals] = [[...pagesByRow(db, STATUSES)].flat(), readTotals(db)];
  db.close();
  for (const status of STATUSES) assert.equal(totals[status], results.filter((row) => row.status === status).length);
  return results;
}

const filesOf = (output) =>
  readdirSync(output, { recursive: true }).filter((path) => path.endsWith(".jpg") && !path.startsWith("."));

/** Few values, so that rows often share a URL or a name, and come back. */
function editor(kind, random) {
  const pick = (...values) => values[Math.floor(random() * values.length)];
  const url = () =>
    pick(`http://${pick("a", "b")}.test/${pick(1, 2, 3, 4, "dead")}.jpg`, "http://a.test/1.jpg", "nonsense");
  const meta = () => pick(undefined, { note: 1 }, { note: 2 });
  let ids = 0;
  const entry = () => ({
    url: url(),
    meta: meta(),
    ...(kind.includes("id") && { id: ++ids }),
    ...(kind.includes("name") && { name: `${pick(..."ABCDEFGH")}.jpg` }),
  });
  const gone = [];
  return (list) => [
    ...list.flatMap(
      (old) =>
        pick(
          ...Array(3).fill(() => [old]),
          () => [{ ...old, url: url() }],
          () => [{ ...old, meta: meta() }],
          () => void gone.push(old),
        )() ?? [],
    ),
    ...gone.splice(0, pick(0, 1, 2)),
    ...Array.from({ length: list.length > 0 ? pick(0, 1, 2) : 8 }, entry),
  ];
}

const CASES = { tree: ["url", "id"], flat: ["url", "name", "id and name"], tar: ["url", "id"] };

for (const [layout, kind] of Object.entries(CASES).flatMap(([layout, kinds]) => kinds.map((kind) => [layout, kind]))) {
  test(`a ${layout} folder follows a list whose rows are known by their ${kind}`, async (t) => {
    const home = mkdtempSync(join(tmpdir(), "politeget-"));
    t.after(() => rmSync(home, { recursive: true }));
    for (let seed = 0; seed < SERIES; seed++) {
      const random = seeded(`${layout} ${kind} ${seed}`);
      const [output, fresh, edit] = [join(home, `${seed}`), join(home, `fresh${seed}`), editor(kind, random)];
      let list = [];
      for (let round = 0; round < 4; round++) {
        list = edit(list);
        const options = { layout, ...(random() < 0.8 && { sync: true, delete: random() < 0.3 }) };
        await run(output, list, options, random, random() < 0.4 ? Math.ceil(random() * 30) : Infinity);
        for (const { status, sha256: hash, url } of resultsOf(output))
          if (status === "ok") assert.equal(hash, sha256(url), `seed ${seed}: an ok row has its own file`);
      }
      const deletes = random() < 0.5;
      await run(output, list, { layout, sync: true, delete: deletes }, random);
      await run(fresh, list, { layout }, random);

      const results = resultsOf(output);
      const essence = (rows) =>
        rows.map(({ url, meta, status, sha256 }) => JSON.stringify([url, meta, status, sha256])).sort();
      const listed = results.filter(({ error }) => error !== "unlisted");
      assert.deepEqual(essence(listed), essence(resultsOf(fresh)), `seed ${seed}`);
      if (deletes && !list.some(({ url }) => url === "nonsense")) assert.equal(listed.length, results.length);
      if (layout !== "tar") {
        const ok = results.filter(({ status }) => status === "ok");
        for (const { path, url } of ok) assert.equal(readFileSync(join(output, path), "utf8"), url, `seed ${seed}`);
      }
      assert.deepEqual(await run(output, list, { layout }, random), [], `seed ${seed}: a plain run fetches nothing`);
      assert.deepEqual(await run(output, list, { layout, sync: true }, random), [], `seed ${seed}`);
      assert.deepEqual(resultsOf(output), results, `seed ${seed}: and changes nothing`);
      await run(output, [{ url: "nonsense" }], { layout, sync: true, delete: true }, random);
      assert.deepEqual(filesOf(output), [], `seed ${seed}: no file was left without a row`);
    }
  });
}
