/** CPU time by thread with no delay. No run is shorter than its busiest thread, on any number of cores. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { CURL } from "./peers.js";
import { MAIN, scaled, scratchFolder } from "./programs.js";
import { TIMED_HEADS, type Timed, timeAndCheck, timedCells } from "./timed.js";

const HOSTS = 50;
const FILE = randomBytes(32 * 1024);
const POLITEGET = [process.execPath, MAIN, "../list", "-o", ".", "--delay", "0", "--insecure", "-q"];

/** `entry` makes a line of the list from an address and the path of a file. */
type Download = (command: string[], entry: (address: string, path: string) => string) => Promise<Timed>;

function downloadOf(urls: number): Download {
  // A shard is there beside its files while it is checked.
  const folder = scratchFolder(urls * FILE.length * 1.5);
  return (command, entry) => {
    const lines = Array.from({ length: urls }, (_, row) => entry(addressOf(row % HOSTS), `/file/${row}.bin`));
    writeFileSync(join(folder, "list"), `${lines.join("\n")}\n`);
    return timeAndCheck(command, join(folder, "out"), FILE, urls, { byThread: true });
  };
}

export async function cores(layout: "tree" | "tar", scale: number): Promise<string[]> {
  const urls = scaled(120_000, scale);
  const download = downloadOf(urls);
  const nginx = await startNginx(HOSTS, { file: FILE });
  const url = (address: string, path: string): string => `http://${address}:${nginx.ports.http}${path}`;
  const curls = [];
  for (const command of CURL.commands)
    curls.push(await download(command, (address, path) => CURL.entry(url(address, path), address + path)));
  const curl = curls.reduce((best, next) => (next.cpuSeconds < best.cpuSeconds ? next : best));
  const own = await download([...POLITEGET, "--threads", "16", "--layout", layout], url);
  await nginx.stop();
  return [
    ...showTable([
      [`${showCount(urls)} x 32 KB, ${HOSTS} hosts`, ...TIMED_HEADS],
      ["curl at its cheapest", ...timedCells(curl, urls)],
      [`${layout}, 16 threads`, ...timedCells(own, urls)],
    ]),
    `curl's CPU time over our busiest thread's: ${(curl.cpuSeconds / (own.threadSeconds[0] as number)).toFixed(2)}`,
  ];
}

/** Every row redirects once, beside the same files asked for where they are. */
export async function redirects(scale: number): Promise<string[]> {
  const urls = scaled(40_000, scale);
  const download = downloadOf(urls);
  const nginx = await startNginx(HOSTS, { file: FILE });
  const time = (scheme: "http" | "https", prefix: string): Promise<Timed> =>
    download(POLITEGET, (address, path) => `${scheme}://${address}:${nginx.ports[scheme]}${prefix}${path}`);
  const rows = [[`${showCount(urls)} x 32 KB, ${HOSTS} hosts`, ...TIMED_HEADS, "time over direct"]];
  for (const [scheme, prefix] of [
    ["http", "/moved"],
    ["https", "/secure"],
  ] as const) {
    const direct = await time(scheme, "");
    const moved = await time("http", prefix);
    rows.push(
      [`${scheme}, direct`, ...timedCells(direct, urls)],
      [`http to ${scheme}`, ...timedCells(moved, urls), (moved.seconds / direct.seconds).toFixed(2)],
    );
  }
  await nginx.stop();
  return showTable(rows);
}
