import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Each may import only those before it. */
const ORDER = `model runtime naming values options settings lists robots channel admission producer store pool workers
  frontier cluster tasks run commands index cli`.split(/\s+/);

function partOf(path) {
  const [top, part] = relative(root, path)
    .replace(/\.[jt]s$/, "")
    .split("/");
  return top === "workers" ? top : part;
}

const imports = ["src", "workers"].flatMap((top) =>
  readdirSync(join(root, top), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .flatMap((name) => {
      const file = join(root, top, name);
      const found = readFileSync(file, "utf8").matchAll(/(?:from |import\()"([^"]+)"/g);
      return [...found].map(([, to]) => ({
        file: join(top, name),
        from: partOf(file),
        to: to.startsWith(".") ? partOf(join(dirname(file), to)) : to,
      }));
    }),
);

test("imports point one way", () => {
  const inside = imports.filter(({ to }) => ORDER.includes(to));
  assert.ok(inside.length > 300);
  assert.deepEqual(
    inside.filter(({ from, to }) => ORDER.indexOf(to) > ORDER.indexOf(from)),
    [],
  );
});

test("the scheduler and admission import no I/O and no clock, and only the frontier imports SQLite", () => {
  const pure = ["channel", "admission", "robots"];
  const allowed = [...pure, "model", "runtime", "settings", "node:assert/strict"];
  assert.deepEqual(
    imports.filter(({ from, to }) => pure.includes(from) && !allowed.includes(to)),
    [],
  );
  for (const { file } of imports.filter(({ from }) => pure.includes(from))) {
    assert.doesNotMatch(readFileSync(join(root, file), "utf8"), /runtime\/clock|Date\.now|setTimeout/, file);
  }
  assert.deepEqual(
    imports.filter(({ to }) => to === "libsql").map(({ file }) => file),
    ["src/frontier/db/database.ts"],
  );
});
