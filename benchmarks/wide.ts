/** Many HTTPS hosts with a few files each, at the default delay: CPU time beside curl's, and connections. */
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { median } from "../src/commands/bench/decisions.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { CURL, politeget, type Tool } from "./peers.js";
import { scaled, scratchFolder, versionOf } from "./programs.js";
import { timeAndCheck } from "./timed.js";

const WORK = { hosts: 8000, filesEach: 5, bytes: 32 << 10 };
const REPEATS = 3;

type Figures = [seconds: number, cpuSeconds: number, connectionsEach: number];

export async function wide(scale: number): Promise<string[]> {
  const hosts = scaled(WORK.hosts, scale);
  const file = randomBytes(WORK.bytes);
  const folder = scratchFolder(2.5 * 2 ** 30);
  const log = join(folder, "connections.log");
  // One byte for the first request of each connection.
  const logging = `map $connection_requests $first { 1 1; default 0; } log_format empty ""; access_log ${log} empty if=$first;`;
  const nginx = await startNginx(hosts, { file }, logging, ["https"]);
  const paths = Array.from({ length: hosts * WORK.filesEach }, (_, index) => ({
    path: `${addressOf(index % hosts)}/file/${index}.bin`,
    place: (index * 0.618033988749895) % 1,
  }))
    .sort((a, b) => a.place - b.place)
    .map(({ path }) => path);
  const measure = async ({ entry }: Tool, command: string[]): Promise<Figures> => {
    const entries = paths.map((path) => entry(`https://${path.replace("/", `:${nginx.ports.https}/`)}`, path));
    writeFileSync(join(folder, "list"), `${entries.join("\n")}\n`);
    writeFileSync(log, "");
    const { seconds, cpuSeconds } = await timeAndCheck(command, join(folder, "out"), file, paths.length);
    return [seconds, cpuSeconds, readFileSync(log).length / hosts];
  };

  const ours = politeget("politeget", process.execPath, "1s");
  const [curlRuns, ownRuns]: [Figures[], Figures[]] = [[], []];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    curlRuns.push(await measure(CURL, CURL.commands[repeat] as string[]));
    ownRuns.push(await measure(ours, ours.commands[0] as string[]));
  }
  await nginx.stop();
  const curl = curlRuns.reduce((best, next) => (next[1] < best[1] ? next : best));
  const own = curl.map((_, index) => median(ownRuns.map((figures) => figures[index] as number))) as Figures;
  return [
    `${showCount(hosts)} hosts x ${WORK.filesEach} files; curl ${versionOf("curl")} keeps no delay, and has its best number of transfers`,
    ...showTable([
      ["", "seconds", "CPU seconds", "connections a host"],
      ["curl", ...curl.map((figure) => figure.toFixed(2))],
      ["politeget", ...own.map((figure) => figure.toFixed(2))],
    ]),
    `CPU time over curl's: ${(own[1] / curl[1]).toFixed(2)}`,
  ];
}
