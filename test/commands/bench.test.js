import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import fc from "fast-check";
import { commandFor } from "../../dist/src/commands/bench/command.js";
import { recommend, trialsToRun } from "../../dist/src/commands/bench/decisions.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";

const setting = (name, seconds, more) => ({ name, seconds, isExtra: false, isBroken: false, ...more });
const order = (candidates, repeat = 1) =>
  trialsToRun(candidates, repeat)
    .map(({ name }) => name)
    .join(" ");
const choice = (usual, rival, more) => recommend([setting("usual", usual), setting("rival", rival, more)]).name;

test("settings take turns, and those that are only there to compare with come last", () => {
  assert.equal(order([setting("a", []), setting("x", [], { isExtra: true }), setting("b", [])], 2), "a b a b x x");
});

test("a setting that may beat the default is repeated in turn with it, and a slower one is not", () => {
  const extra = setting("x", [], { isExtra: true });
  assert.equal(order([setting("a", [10]), setting("slow", [12]), setting("b", [9]), extra]), "a b a b x");
  assert.equal(order([setting("a", [10]), setting("same", [9.9]), setting("rude", [5], { isBroken: true })]), "");
});

test("a change is recommended only where it beats the default by more than the trials differ", () => {
  assert.equal(choice([10, 10.2, 10.1], [8, 8.3, 8.1]), "rival");
  assert.equal(choice([10], [5]), "usual");
  assert.equal(choice([10, 13, 9], [8, 8.3, 8.1]), "usual");
  assert.equal(choice([10, 10, 10], [8, 11, 8]), "usual");
  assert.equal(choice([10, 10, 10], [9.9, 9.9, 9.9]), "usual");
});

test("a setting that broke a promise is never recommended, not even the default", () => {
  assert.equal(choice([10, 10, 10], [5, 5, 5], { isBroken: true }), "usual");
  const broken = setting("usual", [5], { isBroken: true });
  assert.equal(recommend([broken, setting("untried", []), setting("next", [9])]).name, "next");
  assert.equal(recommend([broken]), undefined);
});

test("whatever the times, the trials end, and a recommended change was faster than the default in every trial", () => {
  const threeTimes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 3, maxLength: 3 });
  const property = fc.property(fc.array(threeTimes, { minLength: 1, maxLength: 8 }), (times) => {
    const candidates = times.map((_, index) => setting(index, [], { isExtra: index > 4 }));
    for (let [next] = trialsToRun(candidates, 1); next; [next] = trialsToRun(candidates, 1)) {
      assert.ok(next.seconds.length < 3);
      next.seconds.push(times[next.name][next.seconds.length]);
    }
    assert.ok(candidates.every(({ seconds }) => seconds.length > 0));
    const { name, seconds } = recommend(candidates);
    assert.ok(name === 0 || Math.max(...seconds) < Math.min(...candidates[0].seconds));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("bench shows a row with the time left when its trial ends, and Ctrl-C prints what there is", async (t) => {
  const s = await scene(t);
  const list = s.write("l.txt", ["http://a.test/1", "http://a.test/2", "http://b.test/1"]);
  const child = spawn(process.execPath, [MAIN, "bench", list, "--delay", "50ms", "--latency", "10ms", "--json"]);
  t.after(() => child.kill("SIGKILL"));
  let said = "";
  child.stderr.on("data", (more) => {
    said += more;
    if (!child.killed && /\d {2}about \d.* left/.test(said)) child.kill("SIGINT");
  });
  const [printed, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
  const { results, untried, recommended, baseline } = JSON.parse(printed);
  assert.equal(code, 130);
  assert.ok(results.length > 0 && untried > 0);
  assert.deepEqual(recommended, baseline);
  assert.equal(results[0].busiest_thread_seconds > 0, process.platform === "linux");
});

test("a trial resizes pictures, runs the handler and waits for both, and the command keeps those options", async (t) => {
  const s = await scene(t);
  const seen = s.write("seen.txt", "");
  const handler = s.write("handler.mjs", [
    'import { appendFileSync } from "node:fs";',
    `import sharp from ${JSON.stringify(import.meta.resolve("sharp"))};`,
    "export default async ({ file }) => {",
    "  const { format, width, height } = await sharp(file).metadata();",
    `  appendFileSync(${JSON.stringify(seen)}, [format, width, height] + "\\n");`,
    "  await new Promise((resolve) => setTimeout(resolve, 500));",
    "};",
  ]);
  const own = `--min-delay 10ms --layout tar --resize keep_ratio --image-size 60 --image-format png --handler ${handler}`;
  const sweep = "--channels 1 --per-ip 1 --threads 1 --lanes 1";
  const list = s.write("l.txt", ["http://a.test/1"]);
  const { code, stdout, stderr } = await s.run(["bench", list, "--json", ...`${sweep} ${own}`.split(" ")]);
  assert.equal(code, 0, stderr);
  const { command, recommended } = JSON.parse(stdout);
  assert.equal(readFileSync(seen, "utf8"), "png,80,60\n");
  assert.ok(recommended.seconds >= 0.5);
  assert.equal(command, `politeget ${list} -o DIR ${sweep} ${own}`);
});

test("the recommended command keeps flags and repeated options, and shows no header", () => {
  const given = { robots: true, hostDelay: ["a.test=1", "b.test=2"], header: ["Cookie: secret"], json: true };
  assert.match(
    commandFor({ channels: 1, per_ip: 2, threads: 3, lanes: 4 }, [], given),
    /--lanes 4 --robots --host-delay '?a.test=1'? --host-delay '?b.test=2'?$/,
  );
});
