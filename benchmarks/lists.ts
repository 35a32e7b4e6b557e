/** Long lists for the benchmarks, and a name server for their hosts. */
import { closeSync, openSync, writeSync } from "node:fs";
import { startNameServer } from "../src/commands/bench/name-server.js";
import { addressOf } from "./nginx.js";

export const SERVERS = 1000;

export const startNames = (): ReturnType<typeof startNameServer> =>
  startNameServer((name) =>
    /^h\d+\./.test(name) ? addressOf(Number.parseInt(name.slice(1), 10) % SERVERS) : undefined,
  );

/** URLs of about 100 bytes. `fileOf` names one of nginx's files. */
export function writeList(
  path: string,
  rows: number,
  port: number,
  hostOf: (row: number) => number,
  fileOf = (_row: number): string => "empty",
): string {
  const file = openSync(path, "w");
  for (let start = 0; start < rows; start += 10_000) {
    const lines = Array.from({ length: Math.min(10_000, rows - start) }, (_, offset) => {
      const row = start + offset;
      const name = (Math.imul(row, 2654435761) >>> 0).toString(16).padStart(8, "0").repeat(4);
      return `http://h${hostOf(row)}.images.sim.test:${port}/${fileOf(row)}/content/uploads/${name}-${row}.jpg\n`;
    });
    writeSync(file, lines.join(""));
  }
  closeSync(file);
  return path;
}

/** As in image lists: the n-th host has about 1/n of the first one's rows, and their rows are mixed. */
export const skewed =
  (hosts: number) =>
  (row: number): number =>
    Math.floor(hosts ** ((row * 0.618033988749895) % 1));
