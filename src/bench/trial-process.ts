/** The process of one trial. It ends with its parent. */
import { once } from "node:events";
import { toPlain } from "../errors.js";
import { keepHeapsSmall } from "../memory.js";
import { type DownloadOptions, Run } from "../run/run.js";
import type { Trial } from "./trial.js";

keepHeapsSmall();
process.on("SIGINT", () => {});
const stop = new AbortController();
process.on("disconnect", () => stop.abort());
const [options] = (await once(process, "message")) as [DownloadOptions];
const answer = await new Run({ ...options, signal: stop.signal }).finished.then(
  (summary): Trial => {
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    return { ...summary, peakBytes: maxRSS * 1024, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6 };
  },
  (error: unknown) => ({ error: toPlain(error) }),
);
if (process.connected) process.send?.(answer);
