// Compiles the project into dist/, installing its dependencies first on a fresh clone.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function run(command) {
  // Standard output belongs to whatever npm runs next, such as `npm start -- LIST --json`.
  const { status } = spawnSync(command, { shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const { bin, dependencies, devDependencies, optionalDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies }).every((name) =>
  existsSync(`node_modules/${name}`),
);
if (!installed) run("npm ci --ignore-scripts --include=dev --include=optional --global=false");
rmSync("dist", { recursive: true, force: true });
run("node node_modules/typescript/bin/tsc");
if (existsSync(bin.politeget)) chmodSync(bin.politeget, 0o755);
