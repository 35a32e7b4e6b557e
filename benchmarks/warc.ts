/** The CPU time that `--layout warc` takes beyond `tar`, over that of a bare loop which gzips the same pages. */
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { median } from "../src/commands/bench/decisions.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { MAIN, Program, scaled, scratchFolder } from "./programs.js";

const WORK = { pages: 40_000, bytes: 32 << 10, hosts: 50, repeats: 3 };

/** Real prose with markup, which packs to about a third. */
const TEXT = ["README.md", "docs/architecture.md", "docs/lists.md", "docs/servers.md"];

function gzipSeconds(page: Buffer, count: number): number {
  const before = process.cpuUsage();
  for (let done = 0; done < count; done++) gzipSync(page);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

export async function warc(scale: number): Promise<string[]> {
  const pages = scaled(WORK.pages, scale);
  const page = Buffer.concat(
    TEXT.map((path) => readFileSync(new URL(`../../${path}`, import.meta.url))),
    WORK.bytes,
  );
  const nginx = await startNginx(WORK.hosts, { page });
  const folder = scratchFolder(1.2 * pages * WORK.bytes);
  const urlOf = (index: number): string =>
    `http://${addressOf(index % WORK.hosts)}:${nginx.ports.http}/page/${index}.html\n`;
  writeFileSync(join(folder, "list"), Array.from({ length: pages }, (_, index) => urlOf(index)).join(""));
  const runSeconds = async (layout: string): Promise<number> => {
    const run = new Program(
      [process.execPath, MAIN, "list", "-o", "out", "--delay", "0", "-q", "--layout", layout],
      folder,
    );
    if ((await run.ended).code !== 0) throw new Error(`the run failed: ${run.said}`);
    rmSync(join(folder, "out"), { recursive: true });
    return run.cpuSeconds;
  };
  const rounds: number[][] = [];
  for (let repeat = 0; repeat < WORK.repeats; repeat++)
    rounds.push([await runSeconds("tar"), await runSeconds("warc"), gzipSeconds(page, pages)]);
  await nginx.stop();
  const [tar, packed, gzip] = [0, 1, 2].map((index) => median(rounds.map((round) => round[index] as number))) as [
    number,
    number,
    number,
  ];
  return showTable([
    [`${showCount(pages)} x 32 KB, CPU seconds`, "tar", "warc", "gzip loop", "(warc - tar) / gzip"],
    ["", ...[tar, packed, gzip, (packed - tar) / gzip].map((figure) => figure.toFixed(2))],
  ]);
}
