/** One download in a process of its own, so that its memory and CPU time are its own. */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromPlain, type PlainError } from "../../model/errors.js";
import type { Options } from "../../options.js";
import type { Summary } from "../../run/summary.js";
import { ask, endChild, startChild } from "./child.js";
import { watchThreads } from "./thread-times.js";

export interface Trial extends Summary {
  peakBytes: number;
  cpuSeconds: number;
  /** When the last file that came had been through every step, such as a resize. By the run's clock. */
  storedAt: number;
  /** The CPU time of each thread, the most first. Empty where the system does not tell. */
  threadSeconds: number[];
}

/** What the process knows of itself. */
export type OwnFigures = Omit<Trial, "threadSeconds">;

export async function runTrial(urls: string[], options: Options, signal?: AbortSignal): Promise<Trial> {
  const folder = await mkdtemp(join(tmpdir(), "politeget-"));
  const child = startChild(new URL("./trial-process.js", import.meta.url));
  const endWatch = watchThreads(child.pid);
  try {
    await writeFile(join(folder, "urls.txt"), urls.join("\n"));
    const question = { ...options, lists: [join(folder, "urls.txt")], output: join(folder, "out") };
    const answer = await ask<OwnFigures | { error: PlainError }>(child, question, signal);
    if ("error" in answer) throw fromPlain(answer.error);
    return { ...answer, threadSeconds: endWatch() };
  } finally {
    endWatch();
    await endChild(child);
    await rm(folder, { recursive: true, force: true });
  }
}
