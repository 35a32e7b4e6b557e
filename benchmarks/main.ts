/** `npm run bench [-- NAME...]`. All traffic stays on loopback. */
import { availableParallelism, cpus } from "node:os";
import { cluster } from "./cluster.js";
import { peers } from "./peers.js";
import { polite } from "./polite.js";
import { cleanUp, versionOf } from "./programs.js";
import { reading, startup } from "./reading.js";
import { mainThread, manyHosts, manyRows } from "./scale.js";
import { sweep } from "./sweep.js";

const BENCHMARKS: Record<string, [run: () => Promise<string[]>, needs?: string]> = {
  startup: [startup],
  polite: [polite],
  peers: [peers, "nginx"],
  "main-thread": [mainThread, "nginx"],
  sweep: [sweep],
  cluster: [cluster, "redis-server"],
  reading: [reading],
  hosts: [manyHosts, "nginx"],
  rows: [manyRows, "nginx"],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`${unknown} is not one of ${Object.keys(BENCHMARKS).join(", ")}`);
  process.exit(2);
}

// Debian keeps nginx where only root's PATH looks.
process.env.PATH += ":/usr/sbin";
process.on("exit", cleanUp);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

console.log(`Node ${process.versions.node} on ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of names) {
  const [run, needs] = BENCHMARKS[name] as (typeof BENCHMARKS)[string];
  console.log(`\n== ${name}`);
  try {
    console.log(needs && !versionOf(needs, "-v") ? `skipped: ${needs} is missing` : (await run()).join("\n"));
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  cleanUp();
}
