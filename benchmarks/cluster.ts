/** Throughput with one to eight joiners that are each held to the same bandwidth, and what `get` spends on a URL. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sitesOf, urlsOf } from "../src/commands/bench/sites.js";
import { watchThreads } from "../src/commands/bench/thread-times.js";
import { startWeb } from "../src/commands/bench/web.js";
import { showTable } from "../src/runtime/units.js";
import { freePort, MAIN, Program, scratchFolder } from "./programs.js";

/** Hashing spreads a few hundred addresses unevenly over eight machines, so the throughput is measured with more. */
const HOSTS = { throughput: 4000, cpu: 500 };

async function fetchWith(
  redis: string,
  joiners: number,
  [hosts, rows]: [number, number],
  fileSize: number,
  limit: string[],
): Promise<{ rate: number; cpu: number[] }> {
  const folder = scratchFolder(1 << 30);
  const sites = sitesOf(Array<number>(hosts).fill(rows), { latency: 1, slow: 1, dead: 0 });
  const web = await startWeb({ sites, fileSize });
  const place = ["--redis", redis, "-o", join(folder, "out")];
  const machines = Array.from(
    { length: joiners },
    () => new Program([process.execPath, MAIN, "join", ...place, "--threads", "1", ...limit]),
  );
  try {
    writeFileSync(join(folder, "list.txt"), urlsOf(sites, web.port, "shuffled").join("\n"));
    for (const machine of machines) await machine.until(() => machine.said.includes("waiting"));
    const get = new Program([
      process.execPath,
      MAIN,
      join(folder, "list.txt"),
      ...place,
      "-q",
      "--delay",
      "0",
      "--lanes",
      "4",
      "-n",
      "8",
      "--dns-server",
      web.dnsServer,
    ]);
    const threadSeconds = watchThreads(get.pid);
    if ((await get.ended).code !== 0) throw new Error(`the run failed: ${get.said}`);
    const { span, broken } = await web.look(
      sites.map(() => 0),
      4,
    );
    if (broken > 0) throw new Error("the cap was broken");
    return {
      rate: (hosts * rows * fileSize) / (span / 1000),
      cpu: threadSeconds().map((seconds) => seconds / (hosts * rows)),
    };
  } finally {
    await Promise.all([web.close(), ...machines.map((machine) => machine.stop())]);
  }
}

export async function cluster(): Promise<string[]> {
  const port = await freePort();
  const server = new Program(
    ["redis-server", "--port", String(port), "--bind", "127.0.0.1", "--save", ""],
    scratchFolder(0),
  );
  const redis = `redis://127.0.0.1:${port}`;
  try {
    await server.until(() => server.said.includes("Ready to accept"));
    const rates: [number, number][] = [];
    for (const joiners of [1, 4, 8])
      rates.push([
        joiners,
        (await fetchWith(redis, joiners, [HOSTS.throughput, joiners], 16 * 1024, ["--limit-rate", "3M"])).rate,
      ]);
    const { cpu } = await fetchWith(redis, 2, [HOSTS.cpu, 400], 100, []);
    const rows = rates.map(([joiners, rate]) => [
      String(joiners),
      (rate / 2 ** 20).toFixed(1),
      (rate / (rates[0]?.[1] as number)).toFixed(2),
    ]);
    return [
      ...showTable([["joiners at 3 MB/s", "MB/s", "over one"], ...rows]),
      `µs of CPU a URL on the busiest threads of get: ${cpu
        .slice(0, 3)
        .map((seconds) => (seconds * 1e6).toFixed(1))
        .join(", ")}`,
    ];
  } finally {
    await server.stop();
  }
}
