import assert from "node:assert/strict";
import { test } from "node:test";
import { reply, routes } from "../support/answers.js";
import { errorsOf, scene } from "../support/scene.js";

const PAGE = reply(200, { "content-type": "text/html" }, "<!DOCTYPE html><title>Sign in</title>");
const POINTER = reply(200, {}, `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 5000\n`);

test("a page or a Git LFS pointer is not stored as a data file, unless --accept-type allows it", async (t) => {
  const s = await scene(t);
  const mislabelled = reply(200, { "content-type": "text/html" }, "id,name\n1,a\n");
  const site = await s.web.site("a.test", routes({ "/set.tar": POINTER, "/real.csv": mislabelled }, PAGE));
  const wrong = ["/a.csv?dl=0", "/a.json", "/a.fastq", "/set.tar"];
  const urls = [...wrong, "/real.csv", "/about"].map((path) => site.url(path));
  assert.deepEqual(errorsOf((await s.get(urls)).rows), [...wrong.map(() => "wrong_type"), null, null]);
  assert.equal((await s.get(urls, ["--retry-failed", "--accept-type", "text/*"])).code, 0);
});
