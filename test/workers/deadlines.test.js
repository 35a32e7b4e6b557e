import assert from "node:assert/strict";
import { test } from "node:test";
import { now } from "../../dist/src/runtime/clock.js";
import { Deadlines } from "../../dist/workers/deadlines.js";

const MINUTE = 60_000;

test("a step of a whole body that hangs is ended by name, and a larger body gets longer", () => {
  const deadlines = new Deadlines({ timeout: 1000, maxTime: undefined }, 0);
  deadlines.beginStep("unpacking");
  assert.equal(deadlines.checkStep(now() + 9 * MINUTE, 0), undefined);
  assert.match(deadlines.checkStep(now() + 11 * MINUTE, 0).message, /^unpacking took longer/);
  assert.equal(deadlines.checkStep(now() + 11 * MINUTE, 1 << 30), undefined);
  deadlines.beginStep(undefined);
  assert.equal(deadlines.checkStep(now() + 600 * MINUTE, 0), undefined);
});
