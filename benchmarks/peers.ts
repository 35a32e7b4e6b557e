/** Raw speed with no delay, beside curl, wget2 and aria2. Every run's files are compared with the server's, byte by byte. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { median } from "../src/commands/bench/decisions.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { MAIN, scaled, scratchFolder, versionOf } from "./programs.js";
import { timeAndCheck } from "./timed.js";

const WORKS = {
  http: { scheme: "http", bytes: 32 << 10, urls: 40_000, hosts: 50 },
  long: { scheme: "http", bytes: 32 << 10, urls: 200_000, hosts: 50 },
  https: { scheme: "https", bytes: 32 << 10, urls: 40_000, hosts: 50 },
  hosts: { scheme: "https", bytes: 32 << 10, urls: 3000, hosts: 3000 },
  large: { scheme: "https", bytes: 256 << 20, urls: 8, hosts: 8 },
} as const;

const REPEATS = 3;

/** Each peer runs with each of these numbers of transfers at once, and goes on with its best. */
const AT_ONCE = [8, 50, 200];

export interface Tool {
  name: string;
  isPeer: boolean;
  /** A line of its list for a URL and a path. */
  entry(url: string, path: string): string;
  commands: string[][];
}

export const politeget = (name: string, node: string, delay = "0"): Tool => ({
  name,
  isPeer: false,
  entry: (url) => url,
  commands: [[node, MAIN, "../list", "-o", ".", "--delay", delay, "--insecure", "-q"]],
});

const peer = (name: string, entry: Tool["entry"], command: (atOnce: number) => string): Tool => ({
  name,
  isPeer: true,
  entry,
  commands: AT_ONCE.map((atOnce) => `${name} ${command(atOnce)}`.split(" ")),
});

export const CURL = peer(
  "curl",
  (url, path) => `url=${url}\noutput=${path}`,
  (n) => `-q -s -k -f --http1.1 --create-dirs --parallel --parallel-immediate --parallel-max ${n} -K ../list`,
);

const PEERS = [
  CURL,
  peer(
    "wget2",
    (url) => url,
    (n) =>
      `--no-config -q -x --no-check-certificate --no-ocsp --no-hsts --no-hpkp --no-http2 --max-threads=${n} -i ../list`,
  ),
  peer(
    "aria2c",
    (url, path) => `${url}\n out=${path}`,
    (n) => `--no-conf -q --check-certificate=false --deferred-input --file-allocation=none -j ${n} -i ../list`,
  ),
];

export async function peers(name: keyof typeof WORKS, scale: number): Promise<string[]> {
  const work = WORKS[name];
  const urls = name === "large" ? work.urls : scaled(work.urls, scale);
  const hosts = Math.min(work.hosts, urls);
  const file = Buffer.alloc(name === "large" ? scaled(work.bytes, scale) : work.bytes, randomBytes(999_983));
  const nodes = [process.execPath, ...(process.env.OTHER_NODE ? [process.env.OTHER_NODE] : [])];
  const present = PEERS.filter(({ name }) => versionOf(name));
  const own = nodes.map((node) => politeget(`Node ${versionOf(node)?.split(".")[0]}`, node));
  const tools = [...present, ...own];
  const folder = scratchFolder(1.25 * urls * file.length);
  const nginx = await startNginx(hosts, { file });
  const paths = Array.from({ length: urls }, (_, index) => `${addressOf(index % hosts)}/file/${index}.bin`);
  const time = async (tool: Tool, command: string[]): Promise<number> => {
    const entries = paths.map((path) =>
      tool.entry(`${work.scheme}://${path.replace("/", `:${nginx.ports[work.scheme]}/`)}`, path),
    );
    writeFileSync(join(folder, "list"), `${entries.join("\n")}\n`);
    return (await timeAndCheck(command, join(folder, "out"), file, urls)).seconds;
  };
  const runs: { command: string[]; times: number[] }[] = [];
  for (const tool of tools) {
    const tries = [];
    for (const command of tool.commands.slice(0, urls > 8 ? undefined : 1))
      tries.push({ command, times: [await time(tool, command)] });
    runs.push(tries.reduce((best, next) => (median(next.times) < median(best.times) ? next : best)));
  }
  for (let repeat = 1; repeat < REPEATS; repeat++) {
    for (const [index, { command, times }] of runs.entries()) times.push(await time(tools[index] as Tool, command));
  }
  await nginx.stop();
  const medians = runs.map(({ times }) => median(times));
  const fastest = Math.min(...medians.slice(0, present.length));
  const cells = medians.map(
    (seconds, index) =>
      seconds.toFixed(2) +
      (index >= present.length && present.length > 0 ? ` (${(seconds / fastest).toFixed(2)})` : ""),
  );
  const versions = PEERS.map(({ name }) => `${name} ${versionOf(name) ?? "is missing"}`);
  return [
    `${versions.join(", ")}; files in ${folder}`,
    ...showTable([
      ["seconds (over the fastest peer)", ...tools.map(({ name }) => name)],
      [`${showCount(urls)} x ${showCount(file.length / 1024)} KB, ${showCount(hosts)} hosts, ${work.scheme}`, ...cells],
    ]),
  ];
}
