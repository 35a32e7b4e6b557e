import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { UsageError } from "../../dist/src/model/errors.js";
import { TaskPool } from "../../dist/src/runtime/task-pool.js";

const ONE = { minThreads: 1, maxThreads: 1 };

test("a task's error keeps its class and its code, by which a full disk is told", async (t) => {
  const [hash, repack] = [new TaskPool("hash", ONE), new TaskPool("repack", ONE)];
  t.after(() => Promise.all([hash.close(), repack.close()]));
  const tooLong = { path: "x".repeat(5000), position: null, bytes: 1 };
  await assert.rejects(hash.run("hashStored", {}, [tooLong]), { code: "ENAMETOOLONG", syscall: "lstat" });
  await assert.rejects(repack.run("scan", { source: fileURLToPath(new URL(".", import.meta.url)) }), UsageError);
});

test("a closed pool starts no thread", async () => {
  const pool = new TaskPool("hash", ONE);
  await pool.close();
  await assert.rejects(pool.run("checkExisting", []), /closed/);
});
