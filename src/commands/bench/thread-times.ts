/** The CPU time of each thread of a process, from Linux's /proc. */
import { readdirSync, readFileSync } from "node:fs";

/** A thread takes its figures with it when it ends, so they are read this often, in milliseconds. */
const EVERY = 50;

const TICKS_A_SECOND = 100;

/** User and system time in the text of a `stat` file. */
export function cpuSecondsIn(stat: string): number {
  const [user, system] = stat.replace(/.*\) /s, "").split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** The function that it returns ends the watch and gives each thread's seconds, the most first; none without /proc. */
export function watchThreads(pid: number | undefined): () => number[] {
  const seconds = new Map<string, number>();
  const sample = (): void => {
    try {
      for (const thread of readdirSync(`/proc/${pid}/task`))
        seconds.set(thread, cpuSecondsIn(readFileSync(`/proc/${pid}/task/${thread}/stat`, "utf8")));
    } catch {
      // A thread has just ended, or this is not Linux.
    }
  };
  const timer = setInterval(sample, EVERY).unref();
  return () => {
    clearInterval(timer);
    sample();
    return [...seconds.values()].sort((a, b) => b - a);
  };
}
