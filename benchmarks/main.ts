/** `npm run bench [-- NAME... --scale 0.1]`. `peers` stands for every `peers:` name. All traffic stays on loopback. */
import { spawnSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { busyStart } from "./busy-start.js";
import { cluster } from "./cluster.js";
import { cores, redirects } from "./cores.js";
import { layouts } from "./layouts.js";
import { listOptions } from "./list-options.js";
import { pace } from "./pace.js";
import { peers } from "./peers.js";
import { polite } from "./polite.js";
import { cleanUp } from "./programs.js";
import { reading } from "./reading.js";
import { resize } from "./resize.js";
import { mainThread, manyHosts, manyRows } from "./scale.js";
import { slowAnswers } from "./slow-answers.js";
import { halfOnDisk, oneFile } from "./split.js";
import { restart, startup } from "./startup.js";
import { sweep } from "./sweep.js";
import { upload } from "./upload.js";
import { warc } from "./warc.js";
import { wide } from "./wide.js";

/** `scale` multiplies the size of the work. `startup`, `polite`, `sweep` and `cluster` have one size. */
const BENCHMARKS: Record<string, [run: (scale: number) => Promise<string[]>, ...needs: string[]]> = {
  startup: [startup],
  polite: [polite],
  "pace:near": [(scale) => pace(0, scale), "unshare", "python3"],
  "pace:far": [(scale) => pace(50, scale), "unshare", "python3"],
  "busy-start:plain": [(scale) => busyStart(false, scale)],
  "busy-start:handler": [(scale) => busyStart(true, scale)],
  "peers:http": [(scale) => peers("http", scale), "nginx"],
  "peers:long": [(scale) => peers("long", scale), "nginx"],
  "peers:https": [(scale) => peers("https", scale), "nginx"],
  "peers:hosts": [(scale) => peers("hosts", scale), "nginx"],
  "peers:large": [(scale) => peers("large", scale), "nginx"],
  wide: [wide, "nginx", "curl"],
  layouts: [layouts, "nginx"],
  warc: [warc, "nginx"],
  "cores:tree": [(scale) => cores("tree", scale), "nginx", "curl"],
  "cores:tar": [(scale) => cores("tar", scale), "nginx", "curl"],
  resize: [resize, "nginx"],
  "split:one": [oneFile, "nginx", "aria2c"],
  "split:existing": [halfOnDisk, "nginx", "aria2c"],
  "upload:loopback": [upload, "nginx", "weed", "rclone"],
  "upload:links": [(scale) => upload(scale, 25 << 20), "nginx", "weed", "rclone"],
  redirects: [redirects, "nginx"],
  "slow-answers": [slowAnswers],
  "main-thread": [mainThread, "nginx"],
  sweep: [sweep],
  cluster: [cluster, "redis-server"],
  reading: [reading],
  "list-options": [listOptions],
  restart: [restart],
  "memory:hosts": [manyHosts, "nginx"],
  "memory:rows": [manyRows, "nginx"],
};

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: "string", default: "1" } },
});
const scale = Number(values.scale);
if (!(scale > 0 && scale < Infinity)) refuse(`--scale must be a number above 0, not ${values.scale}`);
const all = Object.keys(BENCHMARKS);
const names = (positionals.length > 0 ? positionals : all).flatMap((word) => {
  const meant = all.filter((name) => name === word || name.startsWith(`${word}:`));
  return meant.length > 0 ? meant : refuse(`${word} is not one of ${all.join(", ")}`);
});

// Debian keeps nginx where only root's PATH looks.
process.env.PATH += ":/usr/sbin";
process.on("exit", cleanUp);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

console.log(`Node ${process.versions.node} on ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of names) {
  const [run, ...needs] = BENCHMARKS[name] as (typeof BENCHMARKS)[string];
  console.log(`\n== ${name}`);
  try {
    const missing = needs.find((program) => spawnSync("which", [program]).status !== 0);
    console.log(missing ? `skipped: ${missing} is missing` : (await run(scale)).join("\n"));
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  cleanUp();
}
