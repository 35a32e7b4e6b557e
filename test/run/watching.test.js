import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { progressLines } from "../../dist/src/cli/progress.js";
import { earlyWarning } from "../../dist/src/run/advice.js";
import { reply } from "../support/answers.js";
import { lacksProgram } from "../support/needs.js";
import { MAIN } from "../support/program.js";
import { scene } from "../support/scene.js";

test("a long run warns of its slowest host at once, logs its progress, and keeps metrics", async (t) => {
  const s = await scene(t);
  const [cdn, small] = [await s.web.site("cdn.test"), await s.web.site("small.test")];
  const metrics = join(s.home, "run.prom");
  const run = s.start([...cdn.urls(7300), ...small.urls(3)], ["--delay", "1s", "--metrics-file", metrics]);
  await run.until(() => /URLs\/s/.test(run.stderr));
  assert.equal(
    run.stderr.match(/warning: cdn\.test needs 2h.*--min-delay 10ms.*--host-delay cdn\.test=50ms/g).length,
    1,
  );
  assert.match(run.stderr, /\d+ ok, 0 failed, 7,2\d\d left; .*; 2h 1m left; limited by the delay of cdn\.test/);
  assert.ok(!run.stderr.includes("\x1b"));
  assert.match(
    readFileSync(metrics, "utf8"),
    /politeget_running\{run="\w+"\} 1[\s\S]*politeget_rows\{status="pending",run="\w+"\} 72/,
  );
  await run.kill("SIGTERM");
  assert.match(readFileSync(metrics, "utf8"), /politeget_running\{run="\w+"\} 0/);
  await t.test("promtool accepts them", { skip: lacksProgram("promtool", "--version") }, () => {
    const { status, stderr } = spawnSync("promtool", ["check", "metrics"], {
      input: readFileSync(metrics),
      encoding: "utf8",
    });
    assert.equal(status, 0, stderr);
  });
});

test("the early warning names only the options that would shorten the run", () => {
  const outlook = (...sizes) => ({
    hosts: sizes.length,
    slowest: sizes.map((rows, index) => ({
      kind: "host",
      cause: "delay",
      name: `h${index}`,
      rows,
      pace: 1000,
      time: rows * 1000,
    })),
  });
  const warn = (forecast, rules) => earlyWarning(forecast, { delay: 1000, hosts: new Map(), ...rules });
  for (const forecast of [outlook(9000), outlook(9000, 8000, 7000), outlook(60, 1)])
    assert.equal(warn(forecast), undefined);
  const twoLarge = outlook(90_000, 80_000, 9000);
  assert.match(
    warn(twoLarge),
    /--min-delay 10ms.* 15m at best.*--host-delay h0=50ms --host-delay h1=50ms would make it 2h 30m$/,
  );
  assert.equal(warn(twoLarge, { minDelay: 50 }), undefined);
  const hosts = new Map([["h0", { delay: 1000 }]]);
  for (const minDelay of [undefined, 10, 50])
    assert.match(warn(twoLarge, { minDelay, hosts }), /hosts\. If the sites? allows? it, --host-delay h0=/);
  twoLarge.slowest.splice(1, 0, {
    kind: "address",
    cause: "cap",
    name: "10.0.0.1",
    rows: 89_000,
    pace: 1000,
    time: 89e6,
  });
  assert.equal(warn(twoLarge), undefined);
});

test("progress shows each channel's load and a large file's bytes, and folds on a narrow terminal", () => {
  const progress = {
    ...{
      counts: { ok: 1500, failed: 2, skipped: 0, invalid: 1, pending: 497 },
      reading: false,
      rowsPerSecond: 12,
      bytesPerSecond: 3 << 20,
    },
    ...{
      secondsLeft: 3700,
      limit: { kind: "cap", name: "10.0.0.1" },
      channels: [3, 0, 14],
      slowest: [],
      onDisk: { files: 0, bytes: 0 },
      transfers: [{ url: "http://a/b.iso?sig=1", bytes: 1 << 30, total: 2 ** 32 }],
    },
  };
  assert.deepEqual(
    progressLines(progress, 79).map((line) => line.replace(/^[█░]+/, "")),
    [
      " 75%  1,500 ok, 3 failed, 497 left",
      "12.0 URLs/s, 3.0 MB/s  1h 1m left",
      "limited by the cap of 10.0.0.1 (--per-ip)",
      "requests by channel: 3 0 14",
      "  1.0 GB of 4.0 GB b.iso",
    ],
  );
  assert.equal(progressLines(progress, 30).length, 7);
});

test("--quiet says nothing, and a closed pipe does not stop the run", async (t) => {
  const s = await scene(t);
  const list = s.write("list.txt", (await s.web.site("127.0.0.1")).urls(30));
  const { stdout, stderr } = await s.launch([
    "sh",
    "-c",
    '"$@" | head -n 1',
    "sh",
    process.execPath,
    MAIN,
    list,
    "-o",
    s.out,
    "--json",
    "-q",
    "--delay",
    "30ms",
  ]).ended;
  assert.deepEqual([JSON.parse(stdout).status, stderr, (await s.status()).ok], ["ok", "", 30]);
});

test("the report is one page that shows what was kept, and text stays text in it and on a terminal", async (t) => {
  const s = await scene(t);
  const [title, host, etag] = ["\x1b]0;title\x07", 'x&".test', '"<script>x()</script>"'];
  const [site, missing] = [
    await s.web.site("a.test", reply(200, { etag }, "x")),
    await s.web.site("b.test", reply(404)),
  ];
  s.out = join(s.home, "<img src=x onerror=y>");
  const list = s.write(`${title}.txt`, [
    site.url("/"),
    site.url("/?token=t0ken"),
    title,
    `http://${host}/`,
    missing.url("/"),
  ]);
  const { stderr, rows } = await s.get(list, ["-v", "--delay", "200ms"]);
  assert.deepEqual([rows[0].etag, rows[2].url, rows[2].message.includes(title)], [etag, title, true]);

  // The status names a list that was not read to its end.
  await s.get(s.write(`${title}.txt`, [...Array(2000).fill(site.url("/")), "x".repeat(17 << 20)]));
  const { stdout: status } = await s.run(["status", s.out]);
  assert.ok(status.includes(host), status);
  for (const shown of [stderr, status])
    assert.ok(shown.includes("\\u001b]0;title\\u0007") && !shown.includes("\x1b"), shown);

  await s.run(["report", s.out, "--out", "page.html"]);
  const page = readFileSync(join(s.home, "page.html"), "utf8");
  assert.match(page, /<h1>politeget: &#?\w+;img src=x onerror=y&#?\w+;<\/h1>/);
  assert.match(page, /x&#?\w+;&#?\w+;\.test/);
  assert.doesNotMatch(page, /<script|<img|t0ken|https?:\/\/|x&"/);

  await t.test("a browser shows it", { skip: lacksProgram("chromium", "--version") }, async () => {
    const offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-proxy-server"];
    const browser = ["chromium", "--headless", "--no-sandbox", ...offline, `--user-data-dir=${s.home}/browser`];
    const { stdout } = await s.launch([...browser, "--dump-dom", "--screenshot=page.png", `file://${s.home}/page.html`])
      .ended;
    assert.match(stdout, /<h1>politeget: &lt;img src=x onerror=y&gt;<\/h1>/);
    assert.ok(Number(/least gap to one host<\/dt><dd>([\d,]+) ms/.exec(stdout)[1].replace(",", "")) >= 200);
    assert.ok(
      /<rect class="ok"/.test(stdout) && /http_status 404/.test(stdout) && existsSync(join(s.home, "page.png")),
    );
  });
});
