import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { ERROR_CODES } from "../../dist/src/model/errors.js";
import { optionsPage, PAGE } from "../../scripts/options-page.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const textOf = (page) => readFileSync(join(root, page), "utf8");

test("the page of options is what `npm run docs` makes", () => {
  assert.equal(readFileSync(PAGE, "utf8"), optionsPage());
});

test("the table of errors has every code", () => {
  for (const code of ERROR_CODES) assert.ok(textOf("docs/errors.md").includes(`| \`${code}\` |`), code);
});

test("every link leads to a file", () => {
  const links = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\(([^)#:]+)[)#]/g)].map(([, link]) => join(root, dirname(page), link)),
  );
  assert.ok(links.length > 10);
  for (const link of links) assert.ok(existsSync(link), link);
});

test("the code samples pass the type checker", (t) => {
  const folder = mkdtempSync(join(root, "dist/samples-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const samples = pages.flatMap((page) =>
    [...textOf(page).matchAll(/^```ts\n([\s\S]*?)^```/gm)].map(([, code]) => code),
  );
  for (const [index, code] of samples.entries()) writeFileSync(join(folder, `${index}.ts`), code);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const { status, stdout } = spawnSync(
    process.execPath,
    [join(root, "node_modules/typescript/bin/tsc"), "-p", folder],
    { encoding: "utf8" },
  );
  assert.deepEqual([status, samples.length >= 5], [0, true], stdout);
});
