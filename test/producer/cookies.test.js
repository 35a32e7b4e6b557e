import assert from "node:assert/strict";
import { test } from "node:test";
import { Cookies } from "../../dist/src/producer/auth/cookies.js";
import { scene } from "../support/scene.js";

test("a cookie that expires at -1 lasts the run, and a path matches with its escapes", async (t) => {
  const lines = ["/\t-1\tall", "/a%20b\t0\tescaped", "/a b\t0\tbare", "/\t1\told"].map(
    (line) => `a.test\tFALSE\t${line.replace("\t", "\tFALSE\t")}\t1`,
  );
  const cookies = new Cookies((await scene(t)).write("cookies.txt", lines));
  cookies.learn(["learned=1; Path=/a%20b", "implied=1"], "http://a.test/a%20b/login", "a.test");
  const sentTo = (path) => cookies.headerFor(`http://a.test${path}`, "a.test").split("; ").sort();
  assert.deepEqual(sentTo("/a%20b/f"), ["all=1", "bare=1", "escaped=1", "implied=1", "learned=1"]);
  assert.deepEqual(sentTo("/ab"), ["all=1"]);
});
