import assert from "node:assert/strict";
import { test } from "node:test";
import { echo, redirect, reply, routes } from "../support/answers.js";
import { assertStored, scene } from "../support/scene.js";

const BASIC = `Basic ${Buffer.from("ann:s3c@ret").toString("base64")}`;

test("credentials stay with their origin, and are never shown", async (t) => {
  const s = await scene(t);
  const [other, third] = [await s.web.site("other.test"), await s.web.site("third.test")];
  const site = await s.web.site(
    "a.test",
    routes({ "/start": (...exchange) => redirect(site.url("/same"))(...exchange), "/same": redirect(other.url("/f")) }),
  );
  const url = site.url("/start").replace("//", "//ann:s3c%40ret@");
  const { rows, stderr } = await s.get([url, third.url()], ["-v", "-H", "Cookie: id=c00kie", "-H", "X-Plain: 1"]);
  const sent = ({ headers }) => [headers.authorization, headers.cookie, headers["x-plain"]];
  assert.deepEqual(site.requests.map(sent), Array(2).fill([BASIC, "id=c00kie", "1"]));
  assert.deepEqual([...other.requests, ...third.requests].map(sent), Array(2).fill([undefined, undefined, "1"]));
  assert.doesNotMatch(stderr + JSON.stringify(rows) + (await s.run(["report", s.out])).stdout, /s3c|c00kie/);
  assert.match(stderr, /--config/);
});

test("a login host takes a netrc login and sends a cookie back, which serves the later rows", async (t) => {
  const s = await scene(t);
  const login = await s.web.site("login.test", (request, response) =>
    (request.headers.authorization === BASIC ? redirect(data.url(`/back${request.url}`)) : reply(401))(
      request,
      response,
    ),
  );
  const data = await s.web.site("data.test", (request, response) => {
    if (request.url.startsWith("/back"))
      return redirect(request.url.slice(5), 302, { "set-cookie": "session=1; Path=/" })(request, response);
    (request.headers.cookie === "session=1" ? echo : redirect(login.url(request.url)))(request, response);
  });
  s.write(".netrc", "machine login.test login ann password s3c@ret\ndefault login any password other");
  assertStored(s, (await s.get(data.urls(80), ["-k", 1])).rows);
  assert.ok(login.requests.length <= 24 && data.requests.every(({ headers }) => !headers.authorization));
});

test("a cookie file's cookies go to their own hosts and paths", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test");
  s.web.dns.set("*", [site.ip]);
  const lines = [
    "#HttpOnly_.a.test TRUE / FALSE 0 wide 1",
    "a.test FALSE /d FALSE 0 own 2",
    "a.test FALSE / TRUE 0 secure 3",
    "a.test FALSE / FALSE 5 old 4",
  ];
  await s.get(
    [site.url("/d/x"), site.url("/d/y", "www.a.test"), site.url("/z", "b.test")],
    [
      "--cookies",
      s.write(
        "jar",
        lines.map((line) => line.replaceAll(" ", "\t")),
      ),
    ],
  );
  assert.deepEqual(
    ["/d/x", "/d/y", "/z"].map((path) => site.requestsFor(path)[0].headers.cookie),
    ["own=2; wide=1", "wide=1", undefined],
  );
});
