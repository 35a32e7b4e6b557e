import assert from "node:assert/strict";
import { test } from "node:test";
import { MemoryBudget } from "../../dist/src/pool/memory-budget.js";

test("threads share the memory in the order that they asked, and an enormous picture has it alone", () => {
  const budget = new MemoryBudget();
  const granted = [];
  for (const [thread, megabytes] of [400, 400, 3000, 100, 100, 100].entries())
    budget.ask(thread, megabytes * 2 ** 20, () => granted.push(thread));
  const after = (thread) => {
    budget.release(thread);
    return granted.splice(0);
  };
  assert.deepEqual(granted.splice(0), [0, 1]);
  assert.deepEqual([after(1), after(0), after(4), after(2)], [[], [2], [], [3, 5]]);
});
