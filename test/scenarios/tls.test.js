import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { test } from "node:test";
import { echo, noise, reply, routes } from "../support/answers.js";
import { intermediate, leafOf } from "../support/certificates.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

const der = ({ pem }) => reply(200, {}, new X509Certificate(pem).raw);

test("missing intermediates are fetched once for all hosts, without credentials, even one host at a time", async (t) => {
  const s = await scene(t);
  const ca = await s.web.site("ca.test");
  const upper = await intermediate("good");
  const lower = await intermediate("good", { issuer: upper, url: ca.url("/upper") });
  ca.answer = routes({ "/upper": reply(200, {}, upper.pem), "/lower": der(lower) });
  const sites = [];
  for (const host of ["a.test", "b.test"])
    sites.push(await s.web.site(host, echo, { tls: await leafOf(host, lower, ca.url("/lower")) }));
  const netrc = s.write("netrc", "machine ca.test login me password secret");
  const { rows } = await s.get(
    sites.flatMap((site) => site.urls(3)),
    ["-H", "X-Key: 1", "--netrc-file", netrc, "--max-hosts", 1, "--retries", 0],
  );
  assertStored(s, rows);
  assert.deepEqual(
    ca.requests.map(({ path, headers }) => [path, headers["x-key"], headers.authorization]),
    [
      ["/lower", undefined, undefined],
      ["/upper", undefined, undefined],
    ],
  );
});

test("an issuer that is self-signed, expired, no CA, a stranger's, junk or gone changes nothing, and nothing is sent", async (t) => {
  const s = await scene(t);
  const ca = await s.web.site("ca.test");
  const issuers = await Promise.all(
    ["self-signed", "expired", "no CA", "of a stranger", "good", "good", "good"].map((kind) => intermediate(kind)),
  );
  const answers = [
    ...issuers.slice(0, 4).map(der),
    reply(200, {}, "junk"),
    reply(200, {}, noise("large", 100_000)),
    reply(404),
  ];
  ca.answer = routes(Object.fromEntries(answers.map((answer, index) => [`/${index}`, answer])));
  const sites = [];
  for (const [index, issuer] of issuers.entries())
    sites.push(
      await s.web.site(`h${index}.test`, echo, { tls: await leafOf(`h${index}.test`, issuer, ca.url(`/${index}`)) }),
    );
  const { rows } = await s.get(sites.map((site) => site.url("/f")));
  assert.deepEqual(errorsOf(rows), Array(7).fill("tls_failed"));
  assert.ok(rows.every(({ message }) => message.includes("unknown issuer")));
  assert.deepEqual([ca.requests.length, s.web.requests.length], [7, 7]);
});

test("TLS 1.0 is refused with a word on --insecure, which accepts it", async (t) => {
  const s = await scene(t);
  const tls = { minVersion: "TLSv1", maxVersion: "TLSv1", ciphers: "DEFAULT:@SECLEVEL=0" };
  const urls = (await s.web.site("old.test", echo, { tls })).urls(1);
  assert.match((await s.get(urls)).rows[0].message, /too old.*--insecure/);
  assertStored(s, (await s.get(urls, ["--insecure", "--retry-failed"])).rows);
});
