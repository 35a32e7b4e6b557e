/** A simulated web in another process, with its own name server. It writes down what its servers see. */
import { bounds } from "../plan/limit.js";
import { ask, endChild, startChild } from "./child.js";
import type { Site } from "./sites.js";

export interface WebPlan {
  sites: Site[];
  fileSize: number;
  /** What every URL gives, in base64, in place of `fileSize` bytes of text. */
  file?: string | undefined;
  /** Put every site on 127.0.0.1, as happens anyway where that is the only loopback address. */
  oneAddress?: boolean;
  /** Speak HTTPS, with these in PEM. */
  tls?: { key: string; cert: string };
  /** Milliseconds between the two halves of each body, which can then be resumed. */
  pause?: number;
}

export interface WebAddresses {
  port: number;
  dnsServer: string;
  /** Of each site. */
  addresses: string[];
}

/** Times are in milliseconds. */
export interface Observed {
  answers: number;
  /** From the first request to the last answer. */
  span: number;
  /** When the first request came, by the run's clock. */
  startedAt: number;
  leastGap: number | null;
  /** The most requests at once to one address. */
  peak: number;
  /** Requests that came too soon, and addresses that had too many at once. */
  broken: number;
}

export interface Web extends WebAddresses {
  fileSize: number;
  /** What the servers have seen since the last look, judged by each site's delay and the cap. */
  look(delays: number[], cap: number): Promise<Observed>;
  /** The polite limit of the sites that answer, in milliseconds. */
  limit(delays: number[], cap: number, ipDelay?: number): number;
  close(): Promise<void>;
}

export async function startWeb(plan: WebPlan): Promise<Web> {
  const child = startChild(new URL("./web-process.js", import.meta.url));
  const where = await ask<WebAddresses>(child, plan);
  return {
    ...where,
    fileSize: plan.fileSize,
    look: (delays, cap) => ask<Observed>(child, { delays, cap }),
    limit(delays, cap, ipDelay = 0) {
      const demands = plan.sites.flatMap(({ name, rows, latency }, index) =>
        latency === null
          ? []
          : {
              name,
              requests: rows,
              latency,
              cap,
              address: where.addresses[index] as string,
              delay: delays[index] as number,
            },
      );
      return bounds(demands, ipDelay)[0]?.time ?? 0;
    },
    close: () => endChild(child),
  };
}
