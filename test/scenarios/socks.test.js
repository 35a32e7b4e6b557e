import assert from "node:assert/strict";
import { connect } from "node:net";
import { test } from "node:test";
import { bodyOf, noise, reply, routes } from "../support/answers.js";
import { lacks, lacksProgram } from "../support/needs.js";
import { assertStored, errorsOf, freePort, scene } from "../support/scene.js";

const skip = lacks.microsocks;

/** Gives its URL for a scheme and a login. It is given only addresses and `localhost`, so it asks no resolver. */
async function startSocks(s) {
  const port = await freePort();
  const proxy = s.launch(["microsocks", "-i", "127.0.0.1", "-p", port, "-u", "ann", "-P", "s3c@ret"]);
  const listens = (resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy())).on("error", () => resolve(false));
  };
  await proxy.until(() => new Promise(listens));
  return {
    log: () => proxy.stderr,
    url: (scheme, login = "ann:s3c%40ret@") => `${scheme}://${login}127.0.0.1:${port}`,
  };
}

test("a socks5 proxy is given the pinned address, for HTTP and HTTPS", { skip }, async (t) => {
  const s = await scene(t);
  const proxy = await startSocks(s);
  const large = noise(1, 700_000);
  const answer = routes({ "/0.txt": reply(200, {}, large), "/407": reply(407) });
  const sites = [await s.web.site("a.test", answer), await s.web.site("b.test", answer, { tls: true })];
  const failing = [sites[0].url("/407"), `http://127.0.0.1:${await freePort()}/`];
  const { rows } = await s.get([...sites.flatMap((site) => site.urls(2)), ...failing], ["--retries", 0], {
    env: { all_proxy: proxy.url("socks5") },
  });
  assertStored(s, rows.slice(0, 4), (url) => (url.endsWith("/0.txt") ? large : bodyOf(url)));
  assert.deepEqual(errorsOf(rows.slice(4)), ["http_status", "connect_failed"]);
  for (const { ip } of rows.slice(0, 4)) assert.ok(proxy.log().includes(`connected to ${ip}:`), proxy.log());
  assert.ok(s.web.requests.every(({ headers }) => !headers["proxy-authorization"]));
});

test("a refused SOCKS login halts the run, and socks5h leaves names to the proxy", { skip }, async (t) => {
  const s = await scene(t);
  const proxy = await startSocks(s);
  const url = (await s.web.site("127.0.0.1", reply(200, {}, "hi"))).url().replace("127.0.0.1", "localhost");
  for (const [login, cause] of [
    ["", /wants a login/],
    ["ann:wrong@", /refuses the login/],
  ]) {
    const { code, stderr, rows } = await s.get(url, [], { env: { http_proxy: proxy.url("socks5h", login) } });
    assert.deepEqual([code, cause.test(stderr), rows[0].status], [3, true, "pending"]);
  }
  const { rows } = await s.get(null, [], { env: { http_proxy: proxy.url("socks5h") } });
  assertStored(s, rows, () => "hi");
  assert.deepEqual([rows[0].ip, /connected to localhost:/.test(proxy.log())], [null, true]);
});

const lacksFtp = lacksProgram("/usr/bin/python3", "-c", "import pyftpdlib");

test("both FTP connections go through a SOCKS proxy", { skip: skip || lacksFtp }, async (t) => {
  const s = await scene(t);
  const [proxy, port, body] = [await startSocks(s), await freePort(), noise(2, 500_000)];
  s.write("public/f", body);
  const server = s.launch(["/usr/bin/python3", "-m", "pyftpdlib", "-i", "127.0.0.1", "-p", port, "-d", "public"]);
  await server.until(() => /starting FTP server/.test(server.stderr));
  const { rows } = await s.get(`ftp://127.0.0.1:${port}/f`, [], { env: { all_proxy: proxy.url("socks5") } });
  assertStored(s, rows, () => body);
  assert.equal(proxy.log().match(/connected to/g).length, 2);
});
