// --upload with a full disk, a store that is away, and a stop at a bad moment.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { reply, silence } from "../support/answers.js";
import { lacksStore as skip, startStore } from "../support/bucket.js";
import { lacksProgram } from "../support/needs.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";

const store = skip ? undefined : await startStore();
after(() => store?.close());

let prefixes = 0;

async function uploading(t) {
  const [s, relay] = [await scene(t), await store.relay(t)];
  const prefix = `set${++prefixes}/`;
  return { s, relay, prefix, upload: ["--upload", `s3://sets/${prefix}`], env: { env: relay.env } };
}

const OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"];
const lacksMounts = lacksProgram(...OWN_MOUNTS, "mount", "-t", "tmpfs", "none", "/mnt");

for (const [layout, ending, objects] of [
  ["tree", "KILL", 12],
  ["tar", "TERM", 9],
]) {
  test(`a disk with no byte free is freed by uploading what a ${layout} run left at SIG${ending}`, {
    skip: skip || lacksMounts,
  }, async (t) => {
    const { s, relay, prefix, upload, env } = await uploading(t);
    const site = await s.web.site("a.test", reply(200, {}, Buffer.alloc(500_000)));
    const words = [s.write("list.txt", site.urls(12)), "-o", "out", "--delay", 0, "--dns-server", s.web.dns.server];
    mkdirSync(s.out);
    relay.fault = ({ url }) => !url.includes("probe") && 503;
    const script = `mount -t tmpfs -o size=24m none out
      "$0" "$@" & read go; kill -${ending} $!; wait; cat /dev/zero > out/filler; echo filled; read go
      "$0" "$1" status out > /dev/null; echo $?; "$0" "$@"; echo $?`;
    const options = [...upload, ...(layout === "tar" ? ["--layout", "tar", "--shard-size", 4] : [])];
    const command = [...OWN_MOUNTS, "sh", "-c", script, process.execPath, MAIN, ...words, ...options];
    const running = s.launch(command, { ...env, input: null });
    const tried = () => new Set(relay.requests.filter((request) => !request.includes("probe"))).size;
    await running.until(() => tried() >= (layout === "tar" ? 3 : 12));
    running.stdin.write("\n");
    await running.until(() => running.stdout.includes("filled"));
    relay.fault = () => undefined;
    running.stdin.end("\n");
    const { stdout, stderr } = await running.ended;
    assert.equal(stdout, "filled\n0\n0\n", stderr);
    assert.deepEqual([(await store.keys(prefix)).length, site.requests.length], [objects, 12]);
  });
}

test("a full disk that uploading cannot free is named as the cause", { skip: skip || lacksMounts }, async (t) => {
  const { s, upload, env } = await uploading(t);
  const site = await s.web.site("a.test", silence);
  const words = [site.url(), "-o", "out", "--dns-server", s.web.dns.server, ...upload];
  mkdirSync(s.out);
  const script = `mount -t tmpfs -o size=8m none out
    "$0" "$@" & read go; kill -KILL $!; wait; cat /dev/zero > out/filler; "$0" "$@"`;
  const running = s.launch([...OWN_MOUNTS, "sh", "-c", script, process.execPath, MAIN, ...words], {
    ...env,
    input: null,
  });
  await running.until(() => site.requests.length > 0);
  running.stdin.end("\n");
  const { code, stderr } = await running.ended;
  assert.deepEqual([code, /the disk is full/.test(stderr)], [3, true], stderr);
});

test("while archives wait for the store, hosts do not get the requests that were handed out", { skip }, async (t) => {
  const { s, relay, upload, env } = await uploading(t);
  const answer = reply(200, {}, Buffer.alloc(4_000_000));
  const sites = await Promise.all(Array.from({ length: 10 }, (_, n) => s.web.site(`h${n}.test`, answer)));
  const requests = () => sites.flatMap((site) => site.requests).length;
  relay.fault = ({ url }) => url.includes(".tar") && 503;
  const urls = sites.flatMap((site) => site.urls(8));
  const running = s.start(urls, [...upload, "--layout", "tar", "--shard-size", 2, "--delay", "1s"], env);
  // Nine archives are over 64 MB. One more round of requests may be on its way.
  await running.until(() => s.files().filter((name) => name.endsWith(".tar")).length >= 9);
  const most = requests() + sites.length;
  await sleep(3500);
  assert.ok(requests() <= most && most < 80, `${requests()} requests, and at most ${most} were due`);
  relay.fault = () => undefined;
  assert.deepEqual([(await running.ended).code, requests()], [0, 80]);
});

test("a store that is away is a mistake for a new folder, and a halt for one that has used it", { skip }, async (t) => {
  const { s, relay, upload, env } = await uploading(t);
  const list = (await s.web.site("a.test")).urls(2);
  await s.get(list, upload, env);
  relay.fault = () => "drop";
  const ended = await Promise.all([
    s.start(list, [...upload, "-o", "new"], env).ended,
    s.start(list, upload, env).ended,
  ]);
  ended.push(await s.run(["verify", s.out], env));
  relay.fault = () => 403;
  ended.push(await s.get(list, upload, env));
  assert.deepEqual(
    ended.map(({ code }) => code),
    [2, 3, 3, 2],
  );
});

test("SIGINT ends a run whose store is silent, and the next run deletes its probe", { skip }, async (t) => {
  const { s, relay, prefix, upload, env } = await uploading(t);
  const list = [(await s.web.site("a.test")).url("/f")];
  relay.fault = ({ method }) => method === "DELETE" && "silent";
  const running = s.start(list, upload, env);
  await running.until(() => relay.requests.some((request) => request.startsWith("DELETE")));
  assert.deepEqual([(await running.kill("SIGINT")).code, (await store.keys(prefix)).length], [130, 1]);
  relay.fault = () => undefined;
  await s.get(list, upload, env);
  assert.deepEqual(await store.keys(prefix), ["a.test/f"]);
});

test("SIGTERM ends verify and repack while the store fails or is silent", { skip }, async (t) => {
  const { s, relay, upload, env } = await uploading(t);
  await s.get((await s.web.site("a.test")).urls(2), [...upload, "--layout", "tar"], env);
  for (const fault of [503, "silent"]) {
    for (const words of [["verify"], ["repack", "-o", "again"]]) {
      let asked = false;
      relay.fault = ({ url }) => {
        asked ||= url.includes("00000");
        return asked && fault;
      };
      const running = s.launch([process.execPath, MAIN, ...words, s.out], env);
      await running.until(() => asked);
      assert.equal((await running.kill("SIGTERM")).code, 143, `${words} ${fault}`);
    }
  }
});
