/** Times one download of many copies of a file, and compares each with the server's, byte by byte. */
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { watchThreads } from "../src/commands/bench/thread-times.js";
import { Program } from "./programs.js";

export interface Timed {
  seconds: number;
  cpuSeconds: number;
  /** The most first. Empty unless asked for, since watching hundreds of threads would slow a peer down. */
  threadSeconds: number[];
}

export async function timeAndCheck(
  command: string[],
  out: string,
  expected: Buffer,
  count: number,
  { byThread = false } = {},
): Promise<Timed> {
  mkdirSync(out);
  const program = new Program(command, out);
  const endWatch = byThread ? watchThreads(program.pid) : undefined;
  const { seconds, code } = await program.ended;
  const threadSeconds = endWatch?.() ?? [];
  for (const name of readdirSync(out).filter((file) => file.endsWith(".tar"))) {
    spawnSync("tar", ["-xf", name, "--exclude=*.json"], { cwd: out });
    rmSync(join(out, name));
  }
  const stored = readdirSync(out, { recursive: true, encoding: "utf8" }).filter((path) => /\d\.bin$/.test(path));
  const whole = stored.filter((path) => readFileSync(join(out, path)).equals(expected)).length;
  if (code !== 0 || whole !== count)
    throw new Error(`${command.join(" ")} stored ${whole} of ${count} files (exit ${code}): ${program.said}`);
  rmSync(out, { recursive: true });
  return { seconds, cpuSeconds: program.cpuSeconds, threadSeconds };
}

export const TIMED_HEADS = ["seconds", "CPU µs a URL", "busiest three threads, µs a URL"];

export function timedCells({ seconds, cpuSeconds, threadSeconds }: Timed, urls: number): string[] {
  const each = (all: number): string => ((all / urls) * 1e6).toFixed(0);
  return [seconds.toFixed(2), each(cpuSeconds), threadSeconds.slice(0, 3).map(each).join(", ")];
}
