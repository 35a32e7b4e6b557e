import assert from "node:assert/strict";
import { test } from "node:test";
import { allows, ordered } from "../../dist/src/robots/match.js";
import { forbidsUse, parseRobots } from "../../dist/src/robots/parse.js";

function allowed(text, paths) {
  const rules = ordered(parseRobots(Buffer.from(text).toString("latin1"), "politeget/1.0").rules);
  return paths.filter((path) => allows(rules, path));
}

test("the groups that name us count together, and then the one for everybody does not", () => {
  const text =
    "Disallow: /early\nUser-agent: *\nDisallow: /\n\nUser-agent: other\nUSER-AGENT: PoliteGet/2 # us\nDisallow: /a\rUser-agent: polite\nDisallow: /b\nUser-agent: politeget\nDisallow: /c";
  assert.deepEqual(allowed(text, ["/early", "/a", "/b", "/c"]), ["/early", "/b"]);
  assert.deepEqual(allowed("User-agent: *\nDisallow: /\nUser-agent: politeget\nDisallow:", ["/a"]), ["/a"]);
});

test("the longest match wins, and of two equal ones the one that allows", () => {
  const text =
    "User-agent: *\nAllow: /p\nDisallow: /p/secret\nDisallow: /same\nAllow: /same\nDisallow: /*.gif$\nDisallow: /*?*sort=";
  assert.deepEqual(allowed(text, ["/p/x", "/p/secret/x", "/same", "/a.gif", "/a.gif?x", "/l?a&sort=1", "/P/secret"]), [
    "/p/x",
    "/same",
    "/a.gif?x",
    "/P/secret",
  ]);
});

test("escapes match the characters that they stand for, except reserved ones", () => {
  const text = "User-agent: *\nDisallow: /ツ\nDisallow: /%62az\nDisallow: /a%2fb\nDisallow: /star-%2A";
  assert.deepEqual(allowed(text, ["/%E3%83%84", "/baz", "/a%2Fb", "/a/b", "/star-*", "/star-x"]), ["/a/b", "/star-x"]);
});

test("many stars take no long time, and robots.txt itself is always allowed", () => {
  assert.equal(allowed(`User-agent: *\nDisallow: /${"*a".repeat(500)}b`, [`/${"a".repeat(5000)}`]).length, 1);
  assert.deepEqual(allowed("User-agent: *\nDisallow: /", ["/robots.txt", "/"]), ["/robots.txt"]);
});

test("X-Robots-Tag counts where it is for us or for everybody", () => {
  const fields = ["noai", "noindex, NoImageAI", "politeget: noai", "otherbot: noai", "noindex"];
  assert.deepEqual(
    fields.map((field) => forbidsUse([field], "politeget/1")),
    [true, true, true, false, false],
  );
});

test("a Crawl-delay is for the agents named right above it", () => {
  const delayOf = (...lines) => parseRobots(lines.join("\n"), "politeget/1.0").crawlDelay;
  assert.equal(delayOf("User-agent: *", "Crawl-delay: .2", "User-agent: other", "Crawl-delay: 3600"), 200);
  assert.equal(delayOf("User-agent: other", "Crawl-delay: 9", "User-agent: *", "Disallow: /a"), 0);
  assert.equal(delayOf("User-agent: *", "User-agent: other", "Disallow: /a", "Crawl-delay: 2"), 2000);
  assert.equal(delayOf("User-agent: *", `Crawl-delay: ${"1".repeat(500_000)}x`), 0);
});
