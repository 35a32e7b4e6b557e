import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { dashed, OPTIONS } from "../../dist/src/options.js";
import { echo, slowly } from "../support/answers.js";
import { leastGap } from "../support/meter.js";
import { scene } from "../support/scene.js";

test("a mistake is named before any request, without a stack trace", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("127.0.0.1");
  s.write("urls.txt", [site.url()]);
  s.write("empty.txt", "");
  const config = (name, text) => `urls.txt --config ${s.write(name, text)}`;
  const mistakes = {
    "urls.txt -k 0": /--per-ip must be a whole number/,
    "urls.txt --delay soon": /--delay must be a duration/,
    "urls.txt --delay": /--delay needs a value/,
    "urls.txt --dealy 3": /--dealy .*Did you mean --delay\?/,
    "urls.txt -H nonsense": /--header must look like/,
    "urls.txt --layout tar --refresh": /--refresh/,
    "urls.txt --cookies urls.txt": /--cookies .*line 1/,
    "urls.txt -o urls.txt": /cannot use .* as the output folder/,
    "urls.txt missing.txt": /missing\.txt: no such file/,
    "urls.txt empty.txt": /empty\.txt is empty/,
    "stauts out": /Did you mean politeget status\?/,
    "status nowhere": /not the output folder of a run/,
    "-o nowhere": /no run to go on with/,
    [config("1.toml", "per_ip = 2")]: /1\.toml: per_ip is not an option\. Did you mean per-ip/,
    [config("2.toml", '[hosts."a.test"]\ndelay = "soon"')]: /hosts\."a\.test"\.delay must be a duration/,
    [config("3.toml", '[hosts."*"]\nper-ip = 9')]: /per-ip must be at most/,
    [config("4.toml", 'header = "X: s3cret')]: /4\.toml, line 1 \(header\)(?!.*s3cret)/s,
  };
  for (const [words, message] of Object.entries(mistakes)) {
    const { code, stderr } = await s.run(words.split(" "));
    assert.match(stderr, message);
    assert.deepEqual([code, /^\s+at /m.test(stderr)], [2, false], words);
  }
  assert.deepEqual([site.connections, existsSync(join(s.home, "downloads"))], [0, false]);
});

test("the config file sets options and hosts: the most specific pattern wins, and flags win over it", async (t) => {
  const s = await scene(t);
  const [a, b] = [await s.web.site("a.cdn.test", slowly(30)), await s.web.site("b.cdn.test", echo, { tls: "expired" })];
  const config = s.write(
    "c.toml",
    `user-agent = "file"\nretries = 0\n[hosts."*.cdn.test"]\ndelay = "250ms"\ninsecure = true\nheader = ["X-A: wide", "X-B: wide"]
    [hosts."a.cdn.test"]\ndelay = 0\nper-ip = 1\nheader = "X-A: own"`,
  );
  const { code } = await s.get([...a.urls(6), ...b.urls(2)], ["--config", config, "--user-agent", "flag"]);
  const sent = ({ requests: [{ headers }] }) => [headers["x-a"], headers["x-b"], headers["user-agent"]];
  assert.deepEqual([code, sent(a), sent(b), a.connections], [0, ["own", "wide", "flag"], ["wide", "wide", "flag"], 1]);
  assert.ok(leastGap(b.requests) >= 250);
});

test("help has every option, and the shell gets completions", async (t) => {
  const s = await scene(t);
  const { stdout } = await s.run(["--help"]);
  for (const name of Object.keys(OPTIONS)) assert.ok(stdout.includes(`--${dashed(name)} `), name);
  assert.match((await s.run(["help", "verify"])).stdout, /^Usage: politeget verify DIR/);
  assert.match((await s.run(["--version"])).stdout, /^\d+\.\d+\.\d+\n$/);
  const env = { SHELL: "/bin/bash" };
  assert.match((await s.run(["completion"], { env })).stdout, /complete .* politeget/);
  const completed = async (...words) =>
    (await s.run(["--get-yargs-completions", "politeget", ...words], { env })).stdout.trim();
  assert.deepEqual(
    [await completed("ver"), await completed("l.txt", "--host"), await completed("manifest", "--format", "p")],
    ["verify", "--host-delay", "parquet"],
  );
});
