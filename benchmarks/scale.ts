/** Memory and CPU time as the list grows. Each run fetches every row from nginx. */
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { runTrial } from "../src/commands/bench/trial.js";
import { openToRead } from "../src/frontier/db/folder.js";
import { readTotals } from "../src/frontier/tables/results.js";
import { status } from "../src/index.js";
import { DATABASE } from "../src/model/places.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { SERVERS, skewed, startNames, writeList } from "./lists.js";
import { startNginx } from "./nginx.js";
import { MAIN, Program, scaled, scratchFolder } from "./programs.js";

async function withWeb<Result>(
  work: (folder: string, port: number, dnsServer: string) => Promise<Result>,
): Promise<Result> {
  const nginx = await startNginx(SERVERS, { empty: Buffer.alloc(0), small: Buffer.alloc(1024, "polite") });
  const names = await startNames();
  try {
    return await work(scratchFolder(), nginx.ports.http, names.server);
  } finally {
    names.close();
    await nginx.stop();
  }
}

/** The commands that read a whole folder. */
const READERS = ["status", "report", "manifest --format csv", "manifest --format parquet", "verify"];

async function peakOf(command: string, out: string): Promise<number> {
  const words = [process.execPath, MAIN, ...command.split(" "), out];
  const run = new Program(["sh", "-c", 'exec "$@" > /dev/null', "sh", ...words]);
  if ((await run.ended).code !== 0) throw new Error(`${command} failed: ${run.said}`);
  return run.peakMb;
}

function finishedRows(out: string): number {
  const db = openToRead(out);
  if (!db) return 0;
  const { ok, failed } = readTotals(db);
  db.close();
  return ok + failed;
}

interface Shape {
  rows: number;
  hostOf(row: number): number;
  /** The files that the rows name in turn. */
  files: string[];
  layout: string;
}

/** The run is killed once, after a third of its rows, and started again. */
async function fetchAll(shape: Shape, folder: string, port: number, dnsServer: string): Promise<Map<string, number>> {
  const { rows, hostOf, files, layout } = shape;
  const out = join(folder, "out");
  const list = writeList(join(folder, "list.txt"), rows, port, hostOf, (row) => files[row % files.length] as string);
  const options = ["-q", "--delay", "0", "--dns-server", dnsServer, "--layout", layout];
  const command = [process.execPath, MAIN, list, "-o", out, ...options];
  const first = new Program(command);
  await first.until(() => finishedRows(out) > rows / 3, 1000);
  await first.stop("SIGKILL");
  const second = new Program(command);
  const seconds = (await first.ended).seconds + (await second.ended).seconds;

  const { ok, failed } = await status(out);
  const missing = (rows * files.filter((file) => file === "missing").length) / files.length;
  if (failed !== missing || ok !== rows - missing)
    throw new Error(`of ${rows} rows, ${ok} are ok and ${failed} have failed: ${second.said}`);
  const figures = new Map([
    ["rows", rows],
    ["seconds", seconds],
    ["peak MB", Math.max(first.peakMb, second.peakMb)],
    ["CPU µs a row", ((first.cpuSeconds + second.cpuSeconds) / rows) * 1e6],
    ["bytes of state a row", statSync(join(out, DATABASE)).size / rows],
  ]);
  for (const reader of READERS) figures.set(`peak MB of ${reader}`, await peakOf(reader, out));
  rmSync(out, { recursive: true });
  return figures;
}

function compare(smallShape: Shape, largeShape: Shape): Promise<string[]> {
  return withWeb(async (...web) => {
    const [small, large] = [await fetchAll(smallShape, ...web), await fetchAll(largeShape, ...web)];
    return showTable(
      Array.from(small, ([name, figure]) => {
        const grown = large.get(name) as number;
        return [name, showCount(figure), showCount(grown), `${(grown / figure).toFixed(2)} x`];
      }),
    );
  });
}

/** A host has a hundred rows on average, and three rows in four are dead links. It takes about 12 GB of disk. */
export function manyRows(scale: number): Promise<string[]> {
  const files = ["small", "missing", "missing", "missing"];
  const shape = (hosts: number): Shape => ({ rows: 100 * hosts, hostOf: skewed(hosts), files, layout: "tar" });
  return compare(shape(1000), shape(scaled(100_000, scale)));
}

/** A tree would have four folders for each file, and this would measure the file system. */
export function manyHosts(scale: number): Promise<string[]> {
  const shape = (rows: number): Shape => ({ rows, hostOf: (row) => row, files: ["empty"], layout: "flat" });
  return compare(shape(100_000), shape(scaled(1_000_000, scale)));
}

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
