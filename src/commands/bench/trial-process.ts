/** The process of one trial. It ends with its parent. */
import { once } from "node:events";
import { toPlain } from "../../model/errors.js";
import { type DownloadOptions, Run } from "../../run/run.js";
import { now } from "../../runtime/clock.js";
import { keepHeapsSmall } from "../../runtime/memory.js";
import type { OwnFigures } from "./trial.js";

keepHeapsSmall();
process.on("SIGINT", () => {});
const stop = new AbortController();
process.on("disconnect", () => stop.abort());
const [options] = (await once(process, "message")) as [DownloadOptions];

// It is sampled, since on Linux `maxRSS` starts from the size of the parent.
let peakBytes = 0;
const sample = (): number => (peakBytes = Math.max(peakBytes, process.memoryUsage.rss()));
setInterval(sample, 50).unref();

let storedAt = 0;
const run = new Run({ ...options, signal: stop.signal }).on("done", ({ outcome }) => {
  if (outcome === "200") storedAt = now();
});
const answer = await run.finished.then(
  (summary): OwnFigures => {
    const { userCPUTime, systemCPUTime } = process.resourceUsage();
    return { ...summary, storedAt, peakBytes: sample(), cpuSeconds: (userCPUTime + systemCPUTime) / 1e6 };
  },
  (error: unknown) => ({ error: toPlain(error) }),
);
if (process.connected) process.send?.(answer);
