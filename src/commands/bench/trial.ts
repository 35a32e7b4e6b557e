/** One download in a process of its own, so that its memory and CPU time are its own. */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromPlain, type PlainError } from "../../model/errors.js";
import type { Options } from "../../options.js";
import type { Summary } from "../../run/summary.js";
import { ask, endChild, startChild } from "./child.js";

export interface Trial extends Summary {
  peakBytes: number;
  cpuSeconds: number;
}

export async function runTrial(urls: string[], options: Options, signal?: AbortSignal): Promise<Trial> {
  const folder = await mkdtemp(join(tmpdir(), "politeget-"));
  const child = startChild(new URL("./trial-process.js", import.meta.url));
  try {
    await writeFile(join(folder, "urls.txt"), urls.join("\n"));
    const question = { ...options, lists: [join(folder, "urls.txt")], output: join(folder, "out") };
    const answer = await ask<Trial | { error: PlainError }>(child, question, signal);
    if ("error" in answer) throw fromPlain(answer.error);
    return answer;
  } finally {
    await endChild(child);
    await rm(folder, { recursive: true, force: true });
  }
}
