/** How many worker threads one run can keep busy on this machine, however many cores it has. */
import type { Options } from "../../options.js";
import { sitesOf, urlsOf } from "./sites.js";
import { runTrial } from "./trial.js";
import { startWeb } from "./web.js";

const WORK = { hosts: 50, rows: 160, fileSize: 32 * 1024 };

/**
 * In a run with one worker thread and no delay, that thread is the busiest, and the next is the one that all workers
 * would share. Null where the system does not tell a thread's time.
 */
export async function threadsFed(pipeline: Options, signal: AbortSignal): Promise<number | null> {
  const sites = sitesOf(Array<number>(WORK.hosts).fill(WORK.rows), { latency: 0, slow: 1, dead: 0 });
  const web = await startWeb({ sites, fileSize: WORK.fileSize });
  try {
    const urls = urlsOf(sites, web.port, "shuffled");
    const options = { ...pipeline, delay: 0, threads: 1, dnsServer: web.dnsServer };
    // What a thread spends on starting does not grow with the list.
    const { threadSeconds: start } = await runTrial(urls.slice(0, 1), options, signal);
    const { threadSeconds: whole } = await runTrial(urls, options, signal);
    const [worker = 0, shared = 0] = whole.map((seconds, rank) => seconds - (start[rank] ?? 0));
    return shared > 0 ? Math.max(Math.round(worker / shared), 1) : null;
  } finally {
    await web.close();
  }
}
