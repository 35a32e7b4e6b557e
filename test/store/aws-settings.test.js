// Buckets as people set them up for the AWS command line.
import assert from "node:assert/strict";
import { test } from "node:test";
import { reply, routes } from "../support/answers.js";
import { KEYS } from "../support/bucket.js";
import { AUTHORITY, certificateFor } from "../support/certificates.js";
import { mockStore } from "../support/mock-store.js";
import { lacksProgram } from "../support/needs.js";
import { freePort, scene } from "../support/scene.js";

async function setUp(t, tls) {
  const [s, store] = [await scene(t), await mockStore(t, tls)];
  const site = await s.web.site("a.test");
  const upload = (env, ...more) => s.get(site.urls(2), ["--upload", "s3://set", "--layout", "flat", ...more], { env });
  const assertUploaded = ({ code, stderr }) => assert.deepEqual([code, store.keys()], [0, ["0.txt", "1.txt"]], stderr);
  return { s, store, site, upload, assertUploaded };
}

test("a profile gives the region and the endpoint, and keys in variables win over its own", async (t) => {
  const { s, store, upload, assertUploaded } = await setUp(t);
  const profile = ["[profile lab.one]", "region = garage", `endpoint_url = ${store.endpoint}`];
  s.write(".aws/config", [
    "[default]",
    "region = other",
    ...profile,
    "aws_access_key_id = a",
    "aws_secret_access_key = b",
  ]);
  assertUploaded(await upload({ ...KEYS, AWS_PROFILE: "lab.one" }));
  const seen = new Set(store.requests.map(({ region, keyId, byHostName }) => `${region} ${keyId} ${byHostName}`));
  assert.deepEqual([...seen], [`garage ${KEYS.AWS_ACCESS_KEY_ID} false`]);
});

test("a store behind http_proxy gets its bucket as a host name, where the config file asks for that", async (t) => {
  const { s, store, upload, assertUploaded } = await setUp(t);
  s.write(".aws/config", ["[default]", "s3 =", "  addressing_style = virtual"]);
  const env = { ...KEYS, AWS_ENDPOINT_URL: "http://store.test", HTTP_PROXY: store.endpoint };
  assertUploaded(await upload(env));
  assert.deepEqual([...new Set(store.requests.map(({ headers }) => headers.host))], ["set.store.test"]);
});

test("https_proxy tunnels to a store that AWS_CA_BUNDLE vouches for, and no_proxy goes around it", {
  skip: lacksProgram("tinyproxy", "-v"),
}, async (t) => {
  const { s, store, upload, assertUploaded } = await setUp(t, await certificateFor("127.0.0.1"));
  const port = await freePort();
  const proxy = s.launch(["tinyproxy", "-d", "-c", s.write("proxy.conf", [`Port ${port}`, "Listen 127.0.0.1"])]);
  await proxy.until(() => proxy.stdout.includes("Accepting connections"));
  const env = { ...store.env, https_proxy: `127.0.0.1:${port}`, AWS_CA_BUNDLE: s.write("ca.pem", AUTHORITY) };
  assertUploaded(await upload(env));
  assert.match(proxy.stdout, new RegExp(`CONNECT 127.0.0.1:${store.port}`));
  await proxy.kill();
  assert.equal((await s.run(["verify", s.out], { env: { ...env, no_proxy: "127.0.0.1" } })).code, 0);
});

test("a wrong region and a wrong clock are each corrected once", async (t) => {
  const { store, upload, assertUploaded } = await setUp(t);
  const signedAt = ({ headers }) => Date.parse(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
  let refused = 0;
  store.ahead = 3_600_000;
  store.refuse = (request) => {
    if (signedAt(request) < Date.now() + store.ahead / 2) return ++refused && [403, "RequestTimeTooSkewed"];
    return request.region !== "eu-west-3" && ++refused && [301, "Moved", { "x-amz-bucket-region": "eu-west-3" }];
  };
  assertUploaded(await upload(store.env, "--threads", 1));
  assert.equal(refused, 2);
});

test("a missing permission is named before any request, and deleting is needed only for --delete", async (t) => {
  const { store, site, upload, assertUploaded } = await setUp(t);
  const denials = {
    PutObject: ({ method }) => method === "PUT",
    GetObject: ({ method }) => method === "HEAD",
    ListBucket: ({ method, key }) => method === "HEAD" && !store.objects.has(key),
    AbortMultipartUpload: ({ query }) => query.has("uploadId"),
    ListBucketMultipartUploads: ({ query }) => query.has("uploads"),
    DeleteObject: ({ method, query }) => method === "DELETE" && !query.has("uploadId"),
  };
  for (const [permission, isDenied] of Object.entries(denials)) {
    store.refuse = (request) => isDenied(request) && [403, "AccessDenied"];
    const { code, stderr } = await upload(store.env, "--sync", "--delete");
    assert.deepEqual([code, /s3:(\w+)\n/.exec(stderr)?.[1], site.requests.length], [2, permission, 0], stderr);
  }
  const ended = await upload(store.env);
  store.objects.delete(store.keys()[0]);
  assertUploaded(ended);
});

test("a list in a public bucket is read without credentials", async (t) => {
  const { s, store, site } = await setUp(t);
  const body = Buffer.from(site.urls(2).join("\n"));
  store.objects.set("l.txt", { body, headers: { etag: '"1"', "content-length": body.length } });
  const { code, rows } = await s.get(null, ["-i", "s3://set/l.txt"], { env: { AWS_ENDPOINT_URL: store.endpoint } });
  assert.deepEqual([code, rows.length, store.requests.some(({ keyId }) => keyId)], [0, 2, false]);
});

test("an object has its file's content type, unless that could not be sent", async (t) => {
  const { s, store, site } = await setUp(t);
  const types = { "/a": "text/csv; charset=utf-8", "/b": "text/\xe9" };
  site.answer = routes(
    Object.fromEntries(Object.entries(types).map(([path, type]) => [path, reply(200, { "content-type": type }, "x")])),
  );
  await s.get([site.url("/a"), site.url("/b")], ["--upload", "s3://set", "--layout", "flat"], { env: store.env });
  const stored = store.keys().map((key) => store.objects.get(key).headers["content-type"]);
  assert.deepEqual(stored, [types["/a"], "application/octet-stream"]);
});
