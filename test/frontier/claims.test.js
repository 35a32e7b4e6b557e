import assert from "node:assert/strict";
import { test } from "node:test";
import { openToChange } from "../../dist/src/frontier/db/folder.js";
import { Claims, hashOf } from "../../dist/src/frontier/tables/claims.js";
import { scene } from "../support/scene.js";

test("an earlier run's claims are known before, while and after they enter the filter", async (t) => {
  const folder = openToChange((await scene(t)).out);
  t.after(() => folder.close());
  const hashes = [0, 2 ** 53 - 1, ...Array.from({ length: 40_000 }, (_, index) => hashOf(`old ${index}`))];
  const first = new Claims(folder.db, 0);
  for (const [index, hash] of hashes.entries()) first.add(hash, index + 1);
  first.save();

  const later = new Claims(folder.db, hashes.length);
  for (let batch = 0; batch < 7; batch++) {
    assert.equal(later.prefetch(hashes).length, hashes.length);
    assert.equal(later.ownerOf(hashOf(`new ${batch}`)), undefined);
    later.add(hashOf(`new ${batch}`), 50_000 + batch);
    later.settle();
  }
  assert.equal(later.ownerOf(hashOf("new 0")), 50_000);
});
