/** The program of a `Decoder`'s process. sharp works on other threads, so this one is free to watch it. */

import { failure } from "../../src/model/outcome.js";
import { convert } from "./convert.js";
import type { Answer, TimedJob } from "./decoder.js";

/** Time is counted in these ticks, so a process that was suspended has lost none. */
const TICK = 50;

/** A header does not tell all: an SVG can hold other pictures. Beyond twice what it was given, a picture may take this. */
const SPARE_MEMORY = 512 << 20;

const answer = (message: Answer): void => void process.send?.(message);

process.on("message", async (job: TimedJob) => {
  const mostMemory = process.memoryUsage.rss() + 2 * job.limits.memory + SPARE_MEMORY;
  let time = 0;
  const giveUp = (reason: string): void => {
    clearInterval(watch);
    answer({ result: failure("bad_image", `the file is no usable image: ${reason}`), isStuck: true });
  };
  const watch = setInterval(() => {
    time += TICK;
    if (time >= job.timeout) giveUp(`it was not decoded within ${job.timeout / 1000}s (--timeout)`);
    else if (process.memoryUsage.rss() > mostMemory) giveUp("it takes far more memory than its size explains");
  }, TICK);
  const result = await convert(job);
  clearInterval(watch);
  answer({ result, isStuck: false });
});

// The parent has gone, or its thread has. `exit` would wait for sharp.
const die = (): void => void process.kill(process.pid, "SIGKILL");
process.on("disconnect", die).on("error", die);
if (!process.connected) die();

// A terminal or systemd signals all of a run's processes. What follows is for the parent to decide.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
