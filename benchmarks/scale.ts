/** Memory and CPU time as the list grows tenfold. Each run fetches every row, as an empty file, from nginx. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runTrial } from "../src/commands/bench/trial.js";
import { status } from "../src/index.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { SERVERS, skewed, startNames, writeList } from "./lists.js";
import { startNginx } from "./nginx.js";
import { MAIN, Program, scaled, scratchFolder } from "./programs.js";

async function withWeb<Result>(
  work: (folder: string, port: number, dnsServer: string) => Promise<Result>,
): Promise<Result> {
  const nginx = await startNginx(SERVERS, { empty: Buffer.alloc(0) });
  const names = await startNames();
  try {
    return await work(scratchFolder(), nginx.ports.http, names.server);
  } finally {
    names.close();
    await nginx.stop();
  }
}

async function manifestPeak(out: string, format: string): Promise<number> {
  const command = [process.execPath, MAIN, "manifest", out, "--format", format];
  const run = new Program(["sh", "-c", 'exec "$@" > /dev/null', "sh", ...command]);
  if ((await run.ended).code !== 0) throw new Error(`the manifest failed: ${run.said}`);
  return run.peakMb;
}

function grow(most: number, hostOf: (row: number) => number, ...options: string[]): Promise<string[]> {
  return withWeb(async (folder, port, dnsServer) => {
    const runs = [];
    for (const rows of [scaled(most, 0.1), most]) {
      const out = join(folder, String(rows));
      const list = writeList(join(folder, "list.txt"), rows, port, hostOf);
      const run = new Program([
        process.execPath,
        MAIN,
        list,
        "-o",
        out,
        "-q",
        "--delay",
        "0",
        "--dns-server",
        dnsServer,
        ...options,
      ]);
      const { seconds } = await run.ended;
      const { ok } = await status(out);
      if (ok !== rows) throw new Error(`${ok} of ${rows} rows are ok: ${run.said}`);
      const manifests = [await manifestPeak(out, "csv"), await manifestPeak(out, "parquet")];
      runs.push([rows, seconds, run.peakMb, (run.cpuSeconds / rows) * 1e6, ...manifests]);
    }
    const [small, large] = runs as [number[], number[]];
    return showTable([
      ["rows", "seconds", "peak MB", "CPU µs a row", "CSV manifest MB", "Parquet manifest MB"],
      ...runs.map((figures) => figures.map(showCount)),
      large.map((figure, index) => `${(figure / (small[index] as number)).toFixed(2)} x`),
    ]);
  });
}

export const manyRows = (scale: number): Promise<string[]> => grow(scaled(10_000_000, scale), skewed(1000));

/** A tree would have four folders for each file, and this would measure the file system. */
export const manyHosts = (scale: number): Promise<string[]> =>
  grow(scaled(1_000_000, scale), (row) => row, "--layout", "flat");

/** The main thread serves every channel, so its time for a URL is one bound on the speed. */
export function mainThread(scale: number): Promise<string[]> {
  return withWeb(async (folder, port, dnsServer) => {
    const urls = readFileSync(
      writeList(join(folder, "list.txt"), scaled(200_000, scale), port, (row) => row % 50),
      "utf8",
    )
      .trim()
      .split("\n");
    const { mainThreadSeconds, counts } = await runTrial(urls, { delay: 0, dnsServer });
    const each = mainThreadSeconds / counts.ok;
    return [
      `${showCount(counts.ok)} URLs from 50 hosts: ${(each * 1e6).toFixed(1)} µs of the main thread each, which allows ${showCount(1 / each)} URLs/s`,
    ];
  });
}
