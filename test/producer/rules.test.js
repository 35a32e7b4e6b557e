// The address rules are tested as pure functions: nothing here opens a socket.
import assert from "node:assert/strict";
import { test } from "node:test";
import { masked } from "../../dist/src/model/urls.js";
import { asAddress, refusal, scopeOf, sorted } from "../../dist/src/producer/addresses.js";
import { parseNetrc } from "../../dist/src/producer/auth/netrc.js";
import { backoff } from "../../dist/src/producer/backoff.js";
import { Proxies } from "../../dist/src/producer/proxies.js";
import { channelOf } from "../../dist/src/producer/route.js";

const scopeOfHost = (host) => scopeOf(asAddress(new URL(`http://${host}/`).hostname));

test("an address has the same scope in every spelling", () => {
  const scopes = {
    "link-local": [
      "169.254.1.2",
      "0xa9fe0102",
      "2851995906",
      "0251.0376.1.2",
      "[::ffff:169.254.1.2]",
      "[64:ff9b::a9fe:102]",
      "[2002:a9fe:102::]",
      "[::a9fe:102]",
      "[fe80::1]",
    ],
    private: [
      "127.1",
      "0",
      "10.0.0.1",
      "172.16.0.1",
      "192.168.1.1",
      "100.64.0.1",
      "224.0.0.1",
      "[::1]",
      "[::]",
      "[fd00::1]",
      "[::ffff:10.0.0.1]",
    ],
    public: ["8.8.8.8", "172.32.0.1", "[2606:4700::1]", "[::ffff:8.8.8.8]", "[64:ff9b::808:808]"],
  };
  for (const [scope, hosts] of Object.entries(scopes))
    for (const host of hosts) assert.equal(scopeOfHost(host), scope, host);
});

test("a private address is refused after a public one or on request, and a link-local one always", () => {
  const refuses = (scope, rules) =>
    refusal("x", scope, { publicOnly: false, fromPublic: false, ...rules })?.error === "refused_address";
  assert.deepEqual(
    [
      refuses("private"),
      refuses("private", { fromPublic: true }),
      refuses("private", { publicOnly: true }),
      refuses("link-local"),
      refuses("public", { publicOnly: true }),
    ],
    [false, true, true, true, false],
  );
});

test("addresses sort by number, IPv4 first, and have one spelling", () => {
  assert.deepEqual(sorted(["::2", "10.0.0.10", "10.0.0.9", "10.0.0.9"]), ["10.0.0.9", "10.0.0.10", "::2"]);
  assert.deepEqual(["[2001:DB8:0:0::1]", "::ffff:7f00:1", "a.test"].map(asAddress), [
    "2001:db8::1",
    "127.0.0.1",
    undefined,
  ]);
});

test("the channel is xxh64 with seed 0, modulo N", () => {
  assert.equal(channelOf("", 1000), Number(0xef46db3751d8e999n % 1000n));
});

test("the backoff doubles, with jitter, up to a minute", () => {
  assert.deepEqual(
    [backoff(1, 1000, 0), backoff(3, 1000, 0), backoff(3, 1000, 1), backoff(5000, 1000, 1)],
    [1000, 4000, 5000, 60_000],
  );
});

test("proxies are chosen as curl chooses them", () => {
  const proxies = new Proxies({
    http_proxy: "p.test",
    HTTPS_PROXY: "http://q.test:80",
    no_proxy: ".a.test, 10.0.0.0/8,::1",
  });
  const chosen = (url) => proxies.for(url, new URL(url).hostname);
  assert.deepEqual(["http://ba.test/", "https://b.test/"].map(chosen), ["http://p.test:1080/", "http://q.test/"]);
  for (const url of ["http://a.test/", "https://x.a.test/", "http://10.1.2.3/", "http://[::1]/", "ftp://b.test/"])
    assert.equal(chosen(url), undefined, url);
  assert.equal(new Proxies({ HTTP_PROXY: "p.test" }).for("http://a.test/", "a.test"), undefined);
});

test("a proxy keeps its port whatever follows it", () => {
  const proxyOf = (http_proxy) => new Proxies({ http_proxy }).for("http://a.test/", "a.test");
  assert.deepEqual(["http://p.test:3128/x", "p.test:80/x?y", "http://u:1@p.test/x:2"].map(proxyOf), [
    "http://p.test:3128/",
    "http://p.test/",
    "http://u:1@p.test:1080/",
  ]);
});

test("a SOCKS4 proxy is an error only for a URL that needs it", () => {
  const proxies = new Proxies({ all_proxy: "socks4://p.test", no_proxy: "a.test" });
  assert.deepEqual(
    [proxies.for("http://a.test/", "a.test"), proxies.for("ftp://b.test/", "b.test")],
    [undefined, undefined],
  );
  assert.throws(() => proxies.for("http://b.test/", "b.test"), /all_proxy.*SOCKS/);
});

test("a comment in netrc changes no login", () => {
  const text =
    "machine a.test login ann password right # old password wrong\nmachine b.test #macdef\nlogin macdef password #1";
  assert.deepEqual(
    [...parseNetrc(text).values()],
    [[{ login: "ann", password: "right" }], [{ login: "macdef", password: "#1" }]],
  );
});

test("netrc gives logins by host, and none for default or from a macro", () => {
  const text =
    '# machine c.test\r\nmachine A.test login ann\r\n password "a \\"b#"\r\nmacdef m\r\nmachine d.test\r\n\r\ndefault login any password x';
  assert.deepEqual([...parseNetrc(text)], [["a.test", [{ login: "ann", password: 'a "b#' }]]]);
});

test("a password is masked, and nothing else", () => {
  const same = ["http://a.test:80/x@y", "http://ann@a.test/", "http://a.test/?u=b:c@d"];
  assert.deepEqual(same.map(masked), same);
  assert.deepEqual(["ftp://ann:p@ss@a.test/", "ann:p@a.test/x"].map(masked), [
    "ftp://ann:***@a.test/",
    "ann:***@a.test/x",
  ]);
});
