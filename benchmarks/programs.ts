/** Runs and measures programs. Memory and CPU time are read from Linux's /proc. */
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statfsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { directEnvironment } from "../src/commands/bench/child.js";
import { cpuSecondsIn } from "../src/commands/bench/thread-times.js";

export const MAIN = fileURLToPath(new URL("../src/cli/main.js", import.meta.url));

/** No benchmark runs longer. */
const LONGEST = 3_600_000;

const running = new Set<ChildProcess>();
const folders: string[] = [];

/** A program's version, or undefined if it is not on the PATH. */
export function versionOf(program: string, flag = "--version"): string | undefined {
  const { stdout, stderr, error } = spawnSync(program, [flag], { encoding: "utf8" });
  return error ? undefined : /\d+\.\d+(\.\d+)?/.exec(stdout + stderr)?.[0];
}

/** It is in memory where the machine has `bytes` of room there, and removed by `cleanUp`. */
export function scratchFolder(bytes = Infinity): string {
  let parent = tmpdir();
  try {
    const { bavail, bsize } = statfsSync("/dev/shm");
    if (bavail * bsize > bytes) parent = "/dev/shm";
  } catch {
    // There is no such place on this system.
  }
  folders.push(mkdtempSync(join(parent, "politeget-")));
  return folders.at(-1) as string;
}

export function cleanUp(): void {
  for (const child of running) child.kill("SIGTERM");
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

export class Program {
  readonly startedAt = performance.now();
  readonly ended: Promise<{ seconds: number; code: number | null }>;
  peakMb = 0;
  cpuSeconds = 0;
  said = "";
  readonly #child: ChildProcess;

  constructor([program, ...words]: string[], cwd?: string) {
    const child = spawn(program as string, words, {
      cwd,
      env: directEnvironment(),
      stdio: ["ignore", "pipe", "pipe"],
      timeout: LONGEST,
    });
    const sampling = setInterval(() => this.#sample(), 50);
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text: Buffer) => (this.said = (this.said + text).slice(-2000)));
    this.#child = child;
    running.add(child);
    this.ended = once(child, "exit")
      .then(([code]) => ({ seconds: (performance.now() - this.startedAt) / 1000, code: code as number | null }))
      .finally(() => running.delete(child) && clearInterval(sampling));
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<unknown> {
    this.#sample();
    this.#child.kill(signal);
    return this.ended;
  }

  /** Returns the seconds since the program's start. */
  async until(condition: () => unknown, every = 5): Promise<number> {
    while (!(await condition())) {
      if (!running.has(this.#child)) throw new Error(`${this.#child.spawnfile} ended early: ${this.said}`);
      await sleep(every);
    }
    return (performance.now() - this.startedAt) / 1000;
  }

  #sample(): void {
    try {
      const read = (name: string): string => readFileSync(`/proc/${this.#child.pid}/${name}`, "utf8");
      this.cpuSeconds = cpuSecondsIn(read("stat"));
      this.peakMb = Number(/VmHWM:\s*(\d+)/.exec(read("status"))?.[1]) / 1024 || this.peakMb;
    } catch {
      // It has just ended.
    }
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export const scaled = (count: number, scale: number): number => Math.max(Math.round(count * scale), 1);
