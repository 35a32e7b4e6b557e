import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echo, redirect, reply, routes, slowly } from "../support/answers.js";
import { until } from "../support/program.js";
import { assertStored, scene } from "../support/scene.js";

/** Each token is one line of the file `tokens`. */
const COMMAND = 'echo "t0ken-$$" | tee -a tokens';

const tokensOf = (s) => readFileSync(join(s.home, "tokens"), "utf8").trim().split("\n");

/** A token is good for so many files, and for no path with "forbidden" in it. */
function expiring(uses) {
  const used = new Map();
  return slowly(5, (request, response) => {
    const { authorization } = request.headers;
    const count = used.get(authorization) ?? 0;
    if (!authorization || count >= uses || request.url.includes("forbidden")) return reply(401)(request, response);
    used.set(authorization, count + 1);
    echo(request, response);
  });
}

test("a token is renewed once for all workers, at no cost to any row, and is kept nowhere", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", expiring(25));
  const { rows, stderr } = await s.get(site.urls(100), ["--token-command", COMMAND, "--retries", 0, "-v"]);
  assertStored(s, rows);
  assert.deepEqual([tokensOf(s).length, rows.filter(({ attempts }) => attempts > 1)], [4, []]);
  const state = readdirSync(join(s.out, ".politeget"), { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  assert.doesNotMatch(stderr + state.map(({ parentPath, name }) => readFileSync(join(parentPath, name))), /t0ken/);
  assert.match((await s.get(null)).stderr, /the last run had --token-command/);
});

test("forbidden rows fail without a new token each, and the others outlast an expiry", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", expiring(150));
  const urls = site.urls(250).map((url, index) => (index % 5 === 0 ? `${url}?forbidden` : url));
  const { rows } = await s.get(urls, ["--token-command", COMMAND, "--retries", 0]);
  assert.deepEqual(
    rows.map(({ http_status }) => http_status),
    urls.map((url) => (url.includes("?") ? 401 : 200)),
  );
  assert.ok(tokensOf(s).length <= 12, `${tokensOf(s).length} tokens`);
});

test("a token goes to its own host only, and hosts with one command share theirs", async (t) => {
  const s = await scene(t);
  const [stranger, b, c] = await Promise.all(
    ["stranger.test", "b.lab.test", "c.lab.test"].map((host) => s.web.site(host)),
  );
  const first = await s.web.site("a.test", routes({ "/away": redirect(stranger.url("/hop")) }));
  const config = s.write("c.toml", ['[hosts."*.lab.test"]', `token-command = '${COMMAND}'`]);
  const urls = [first.url("/away"), stranger.url("/f"), b.url("/f"), c.url("/f")];
  const { stderr } = await s.get(urls, ["--config", config, "--token-command", "echo Bearer own"]);
  const sent = [first, stranger, b, c].map(({ requests }) => requests.map(({ headers }) => headers.authorization));
  const shared = tokensOf(s).map((token) => `Bearer ${token}`);
  assert.deepEqual(sent, [["Bearer own"], [undefined, undefined], shared, shared]);
  assert.match(stderr, /only to the first host, a\.test/);
});

test("a command that fails, hangs or prints no token halts the run, and the rows stay pending", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  for (const [command, message] of [
    ["echo log in first >&2; exit 7", /exit code 7 \(log in first\)/],
    ['echo \'{ "token": "t0ken" }\'', /must print one token/],
    ["t0ken.given.by.mistake", /cannot run/],
    ["sleep 60 & echo $! > sleeper; wait", /has not ended within 1/],
  ]) {
    const { code, stderr, rows } = await s.get(site.urls(2), ["--token-command", command, "--timeout", "1s"]);
    assert.match(stderr, message);
    assert.deepEqual([code, rows[0].status, site.requests.length, stderr.includes("t0ken")], [3, "pending", 0, false]);
  }
  const stat = `/proc/${readFileSync(join(s.home, "sleeper"), "utf8").trim()}/stat`;
  await until(() => !existsSync(stat) || readFileSync(stat, "utf8").includes(") Z "));
});

test("a host that starts to answer 401 gets one warning that names the option", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", expiring(3));
  const { stderr } = await s.get(site.urls(10), ["-H", "Authorization: Bearer old", "-k", 1]);
  assert.equal(stderr.match(/started to answer 401.*--token-command/g)?.length, 1);
});
