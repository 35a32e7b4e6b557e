import assert from "node:assert/strict";
import { test } from "node:test";
import { leastGap } from "../support/meter.js";
import { assertStored, scene } from "../support/scene.js";

test("with --min-delay the large host earns a faster pace, which status and the report show, and the others keep theirs", async (t) => {
  const s = await scene(t);
  const [large, small, named] = await Promise.all(
    ["large", "small", "named"].map((name) => s.web.site(`${name}.test`)),
  );
  const options = ["--delay", "200ms", "--min-delay", "20ms", "--host-delay", "named.test=100ms"];
  const { rows } = await s.get([...large.urls(150), ...small.urls(4), ...named.urls(20)], options);
  assertStored(s, rows);
  assert.ok(leastGap(large.requests) >= 20 && leastGap(small.requests) >= 200 && leastGap(named.requests) >= 100);

  const paceOf = async (host) => JSON.parse((await s.run(["status", s.out, "--host", host, "--json"])).stdout).pace;
  const pace = await paceOf("large.test");
  assert.ok(pace >= 0.02 && pace < 0.2, `${pace}`);
  assert.equal(await paceOf("small.test"), undefined);
  const { stdout } = await s.run(["report", s.out, "--host", "large.test"]);
  assert.ok(stdout.includes("Own pace") && stdout.includes(`>${Math.floor(pace * 1000)} ms<`));
});

test("a --min-delay above the delay is refused", async (t) => {
  const s = await scene(t);
  const { code, stderr } = await s.get(["http://a.test/f"], ["--delay", "1s", "--min-delay", "2s"]);
  assert.deepEqual([code, stderr.includes("--min-delay must be at most --delay")], [2, true]);
});
