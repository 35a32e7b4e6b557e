/** How soon a run starts: for one URL, for a list of ten million rows, and after a kill. */
import { createServer } from "node:http";
import { join } from "node:path";
import { median } from "../src/commands/bench/decisions.js";
import { startNameServer } from "../src/commands/bench/name-server.js";
import { status } from "../src/index.js";
import { showCount } from "../src/runtime/units.js";
import { skewed, writeList } from "./lists.js";
import { freePort, MAIN, Program, scaled, scratchFolder } from "./programs.js";

const ROWS = 10_000_000;

/** A server on 127.0.0.1 that counts its requests. */
async function withServer<Result>(work: (port: number, requests: () => number) => Promise<Result>): Promise<Result> {
  let requests = 0;
  const port = await freePort();
  const server = createServer((_, response) => response.end(String(++requests))).listen(port, "127.0.0.1");
  try {
    return await work(port, () => requests);
  } finally {
    server.close().closeAllConnections();
  }
}

export function startup(): Promise<string[]> {
  return withServer(async (port) => {
    const folder = scratchFolder(1 << 20);
    const [bare, own]: [number[], number[]] = [[], []];
    for (let repeat = 0; repeat < 9; repeat++) {
      bare.push((await new Program([process.execPath, "-e", "0"]).ended).seconds);
      const { seconds, code } = await new Program([
        process.execPath,
        MAIN,
        `http://127.0.0.1:${port}/f`,
        "-o",
        join(folder, String(repeat)),
      ]).ended;
      if (code !== 0) throw new Error(`politeget URL ended with ${code}`);
      own.push(seconds);
    }
    return [
      `one small file: ${median(own).toFixed(2)} s, which is ${(median(own) - median(bare)).toFixed(2)} s over node -e 0`,
    ];
  });
}

export function restart(scale: number): Promise<string[]> {
  return withServer(async (port, requests) => {
    const folder = scratchFolder();
    const out = join(folder, "out");
    const names = await startNameServer(() => "127.0.0.1");
    const rows = scaled(ROWS, scale);
    const list = writeList(join(folder, "list.txt"), rows, port, skewed(100_000));
    // A few requests a second, so that this measures the reading.
    const command = [
      process.execPath,
      MAIN,
      list,
      "-o",
      out,
      "-q",
      "--dns-server",
      names.server,
      "--ip-delay",
      "100ms",
    ];
    try {
      const first = new Program(command);
      const firstRequest = await first.until(requests);
      const read = await first.until(async () => (await status(out)).unread.length === 0, 1000);
      await first.stop("SIGKILL");
      const before = requests();
      const second = new Program(command);
      const restart = await second.until(() => requests() > before);
      await second.stop();
      return [
        `${showCount(rows)} rows on 100,000 hosts: first request after ${firstRequest.toFixed(2)} s, ${showCount(rows / read)} rows/s read, peak ${first.peakMb.toFixed(0)} MB`,
        `after kill -9, fetching again after ${restart.toFixed(2)} s`,
      ];
    } finally {
      names.close();
    }
  });
}
