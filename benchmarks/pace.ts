/** What `--min-delay` gains on a list of real shape, and what it costs the servers. */
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { showCount, showTable } from "../src/runtime/units.js";
import type { Seen } from "./mixed-web.js";
import { farAddress, startNamespaces } from "./namespaces.js";
import { MAIN, Program, scaled, scratchFolder, versionOf } from "./programs.js";

const SHAPE = { rows: 10_000, hosts: 4400, largest: 560 };

/** It starts at the same delay, and has the same floor and the same cap. */
const SPIDER = `import scrapy

class Files(scrapy.Spider):
    name = "files"
    start_urls = open("list.txt").read().split()
    custom_settings = dict(
        AUTOTHROTTLE_ENABLED=True, AUTOTHROTTLE_START_DELAY=1, DOWNLOAD_DELAY=0.01, CONCURRENT_REQUESTS=256,
        CONCURRENT_REQUESTS_PER_DOMAIN=4, RETRY_TIMES=10, TELNETCONSOLE_ENABLED=False, LOG_LEVEL="ERROR")

    def parse(self, response):
        pass
`;

/** The n-th host has `largest / n^skew` rows, with the skew that gives the wanted sum. The hosts' rows are mixed. */
function listOf(scale: number): string[] {
  const [rows, hosts, largest] = Object.values(SHAPE).map((count) => scaled(count, scale)) as [number, number, number];
  const sizesAt = (skew: number): number[] =>
    Array.from({ length: hosts }, (_, rank) => Math.max(Math.round(largest / (rank + 1) ** skew), 1));
  let skew = 0.5;
  while (skew < 3 && sizesAt(skew).reduce((sum, size) => sum + size) > rows) skew += 0.0005;
  return sizesAt(skew)
    .flatMap((size, rank) =>
      Array.from({ length: size }, (_, row) => `http://${farAddress(rank)}:8080/${rank}/${row}.bin`),
    )
    .map((url, index) => ({ url, place: (index * 0.618033988749895) % 1 }))
    .sort((a, b) => a.place - b.place)
    .map(({ url }) => url);
}

export async function pace(roundTrip: number, scale: number): Promise<string[]> {
  const folder = scratchFolder(1 << 30);
  const urls = listOf(scale);
  writeFileSync(join(folder, "list.txt"), urls.join("\n"));
  writeFileSync(join(folder, "spider.py"), SPIDER);
  const ours = (output: string, ...options: string[]): string[] => [
    ...[process.execPath, MAIN, "list.txt", "-o", output, "--layout", "tar", "--retries", "10", "--quiet"],
    ...options,
  ];
  const commands = {
    "--min-delay 10ms": ours("earned", "--min-delay", "10ms"),
    "--delay 0": ours("unpaced", "--delay", "0"),
    ...(versionOf("scrapy", "version") && { "Scrapy's AutoThrottle": ["scrapy", "runspider", "spider.py"] }),
    "the default delay": ours("fixed"),
  };

  const { near, server, close } = await startNamespaces(
    fileURLToPath(new URL("mixed-web.js", import.meta.url)),
    roundTrip,
  );
  const runs: (Seen & { name: string; seconds: number })[] = [];
  try {
    for (const [name, command] of Object.entries(commands)) {
      const program = new Program([...near, ...command], folder);
      const { seconds, code } = await program.ended;
      server.send("look");
      const [seen] = (await once(server, "message")) as [Seen];
      if (code !== 0 || seen.requests - seen.refused < urls.length)
        throw new Error(`${name} got ${seen.requests - seen.refused} of ${urls.length} files: ${program.said}`);
      runs.push({ name, seconds, ...seen });
      console.error(`${name} took ${seconds.toFixed(0)} s`);
    }
  } finally {
    close();
  }
  const slowest = runs.at(-1)?.seconds as number;
  return [
    `${showCount(urls.length)} URLs on ${showCount(scaled(SHAPE.hosts, scale))} hosts, round trips of ${roundTrip} ms`,
    ...showTable([
      ["", "seconds", "times sooner", "busiest 2 s of a one-worker server", "refused"],
      ...runs.map(({ name, seconds, busiest, refused, requests }) => [
        name,
        seconds.toFixed(1),
        (slowest / seconds).toFixed(1),
        `${(100 * busiest).toFixed(0)}%`,
        `${((100 * refused) / requests).toFixed(2)}%`,
      ]),
    ]),
  ];
}
