/** Raw speed with no delay, beside curl, wget2 and aria2. Every run's files are compared with the server's, byte by byte. */
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { MAIN, median, Program, scratchFolder, versionOf } from "./programs.js";

const WORKS = [
  { title: "40,000 x 32 KB, 50 hosts, HTTP", scheme: "http", file: "small", urls: 40_000, hosts: 50 },
  { title: "40,000 x 32 KB, 50 hosts, HTTPS", scheme: "https", file: "small", urls: 40_000, hosts: 50 },
  { title: "3,000 hosts x 1, HTTPS", scheme: "https", file: "small", urls: 3000, hosts: 3000 },
  { title: "8 x 256 MB, HTTPS", scheme: "https", file: "large", urls: 8, hosts: 8 },
] as const;

const REPEATS = 3;

/** Each peer runs with each of these numbers of transfers at once, and goes on with its best. */
const AT_ONCE = [8, 50, 200];

interface Tool {
  name: string;
  isPeer: boolean;
  /** A line of its list for a URL and a path. */
  entry(url: string, path: string): string;
  commands: string[][];
}

const politeget = (name: string, node: string, ...more: string[]): Tool => ({
  name,
  isPeer: false,
  entry: (url) => url,
  commands: [[node, MAIN, "../list", "-o", ".", "--delay", "0", "--insecure", "-q", ...more]],
});

const peer = (name: string, entry: Tool["entry"], command: (atOnce: number) => string): Tool => ({
  name,
  isPeer: true,
  entry,
  commands: AT_ONCE.map((atOnce) => `${name} ${command(atOnce)}`.split(" ")),
});

const PEERS = [
  peer(
    "curl",
    (url, path) => `url=${url}\noutput=${path}`,
    (n) => `-q -s -k -f --http1.1 --create-dirs --parallel --parallel-immediate --parallel-max ${n} -K ../list`,
  ),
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

export async function peers(): Promise<string[]> {
  const files = { small: randomBytes(32 * 1024), large: Buffer.alloc(256 << 20, randomBytes(999_983)) };
  const nodes = [process.execPath, ...(process.env.OTHER_NODE ? [process.env.OTHER_NODE] : [])];
  const present = PEERS.filter(({ name }) => versionOf(name));
  const own = nodes.map((node) => politeget(`Node ${versionOf(node)?.split(".")[0]}`, node));
  const tools = [...present, ...own, politeget("tar", process.execPath, "--layout", "tar")];
  const folder = scratchFolder(2.5 * 2 ** 30);
  const rows = [["seconds (over the fastest peer)", ...tools.map(({ name }) => name)]];
  for (const work of WORKS) {
    const nginx = await startNginx(work.hosts, files);
    const paths = Array.from(
      { length: work.urls },
      (_, index) => `${addressOf(index % work.hosts)}/${work.file}/${index}.bin`,
    );
    const time = (tool: Tool, command: string[]): Promise<number> => {
      const entries = paths.map((path) =>
        tool.entry(`${work.scheme}://${path.replace("/", `:${nginx.ports[work.scheme]}/`)}`, path),
      );
      writeFileSync(join(folder, "list"), `${entries.join("\n")}\n`);
      return timeAndCheck(command, join(folder, "out"), files[work.file], work.urls);
    };
    const runs: { command: string[]; times: number[] }[] = [];
    for (const tool of tools) {
      const tries = [];
      for (const command of tool.commands.slice(0, work.urls > 8 ? undefined : 1))
        tries.push({ command, times: [await time(tool, command)] });
      runs.push(tries.reduce((best, next) => (median(next.times) < median(best.times) ? next : best)));
    }
    for (let repeat = 1; repeat < REPEATS; repeat++) {
      for (const [index, { command, times }] of runs.entries()) times.push(await time(tools[index] as Tool, command));
    }
    await nginx.stop();
    const medians = runs.map(({ times }) => median(times));
    const fastest = Math.min(...medians.slice(0, present.length));
    rows.push([
      work.title,
      ...medians.map(
        (seconds, index) =>
          seconds.toFixed(2) +
          (index >= present.length && present.length > 0 ? ` (${(seconds / fastest).toFixed(2)})` : ""),
      ),
    ]);
  }
  const versions = PEERS.map(({ name }) => `${name} ${versionOf(name) ?? "is missing"}`);
  return [`${versions.join(", ")}; files in ${folder}`, ...showTable(rows)];
}

async function timeAndCheck(command: string[], out: string, expected: Buffer, count: number): Promise<number> {
  mkdirSync(out);
  const program = new Program(command, out);
  const { seconds, code } = await program.ended;
  for (const name of readdirSync(out).filter((file) => file.endsWith(".tar"))) {
    spawnSync("tar", ["-xf", name, "--exclude=*.json"], { cwd: out });
    rmSync(join(out, name));
  }
  const stored = readdirSync(out, { recursive: true, encoding: "utf8" }).filter((path) => /\d\.bin$/.test(path));
  const whole = stored.filter((path) => readFileSync(join(out, path)).equals(expected)).length;
  if (code !== 0 || whole !== count)
    throw new Error(`${command.join(" ")} stored ${whole} of ${count} files (exit ${code}): ${program.said}`);
  rmSync(out, { recursive: true });
  return seconds;
}
