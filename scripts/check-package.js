// Installs the package in an empty folder, from `npm pack`, and uses the command, the library and its types.
// With FROM_GIT=1 it does the same from the last commit. Arguments are other Node programs to run it with.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";

const root = fileURLToPath(new URL("..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "politeget-"));
const server = createServer((_, response) => response.end("hello")).listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}/f.txt`;

async function run(cwd, program, ...words) {
  const env = program === "npm" ? process.env : { ...process.env, no_proxy: "*" };
  return (await promisify(execFile)(program, words, { cwd, env, timeout: 600_000 })).stdout;
}

const PROGRAM = `import { download, type Result } from "politeget";
const run = download({ output: "by-library", lists: ["${url}"], layout: "tar" });
for await (const result of run) console.log((result satisfies Result).status);
// @ts-expect-error The types know the options.
() => download({ layout: "heap" });
`;

async function check(name, source) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "use.ts"), PROGRAM);
  await run(folder, "npm", "install", source);
  const installed = join(folder, "node_modules/politeget");
  assert.deepEqual(
    readdirSync(installed)
      .filter((entry) => entry !== "node_modules")
      .sort(),
    ["LICENSE", "README.md", "dist", "package.json"],
  );
  const types = ["--types", "node", "--typeRoots", join(root, "node_modules/@types")];
  await run(
    folder,
    process.execPath,
    join(root, "node_modules/typescript/bin/tsc"),
    "use.ts",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    ...types,
  );
  for (const node of [process.execPath, ...process.argv.slice(2)]) {
    await run(folder, node, "node_modules/.bin/politeget", url, "-o", "by-command");
    assert.equal(readFileSync(join(folder, "by-command/127.0.0.1/f.txt"), "utf8"), "hello");
    assert.equal(await run(folder, node, "use.js"), "ok\n");
    for (const output of ["by-command", "by-library"]) rmSync(join(folder, output), { recursive: true });
    console.log(`the package from ${name} works on Node ${(await run(folder, node, "-v")).trim()}`);
  }
}

try {
  const packed = (await run(root, "npm", "pack", "--silent", "--pack-destination", scratch)).trim();
  await check("pack", join(scratch, packed));
  if (process.env.FROM_GIT) await check("git", `git+${pathToFileURL(root).href.replace(/\/$/, "")}`);
} finally {
  server.close();
  rmSync(scratch, { recursive: true, force: true });
}
