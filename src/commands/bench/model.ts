/** The simulated web that a benchmark runs against: small enough for a trial of a few seconds. */

import type { Options } from "../../options.js";
import { delayOf } from "../../settings/hosts.js";
import type { Settings } from "../../settings/settings.js";
import { countRows, resolveHosts } from "../plan/count-hosts.js";
import { type Site, sitesOf, skewedSizes } from "./sites.js";

/** What the polite limit of a trial should be about, in milliseconds. A longer delay is shortened to fit. */
const TRIAL = { time: 3000, longestDelay: 1500, hosts: 400, rows: 3000, pictures: 600 };

const WEB = { slow: 5, dead: 0.02 };

export interface Model {
  sites: Site[];
  /** Of each site. */
  delays: number[];
  /** What the real delays were multiplied by. */
  scale: number;
}

export async function modelOf(
  settings: Settings,
  latency: number,
  list: { lists: string[]; options: Options; resolve: boolean; signal?: AbortSignal | undefined },
): Promise<Model> {
  const scale = Math.min(TRIAL.longestDelay / Math.max(settings.delay, settings.ipDelay), 1);
  const mostRows = (delay: number): number =>
    Math.floor(TRIAL.time / Math.max(delay, settings.ipDelay * scale, latency / 2)) + 1;
  if (list.lists.length === 0) {
    const delay = settings.delay * scale;
    const sites = sitesOf(skewedSizes(TRIAL.hosts, Math.min(mostRows(delay), 100), delay > 500 ? 0.25 : 0.6), {
      latency,
      ...WEB,
    });
    return { sites, delays: sites.map(() => delay), scale };
  }

  const counted = await countRows(list.lists, list.options, list.signal);
  // The largest hosts, and an even sample of the rest.
  const step = Math.max((counted.hosts.length - TRIAL.hosts / 4) / (TRIAL.hosts * 0.75), 1);
  const hosts = counted.hosts.filter((_, index) => index < TRIAL.hosts / 4 || (index - TRIAL.hosts / 4) % step < 1);
  if (list.resolve) await resolveHosts({ ...counted, hosts }, settings, list.signal);
  const delays = hosts.map(({ name }) => Math.min(delayOf(name, settings) * scale, TRIAL.time));
  const rows = hosts.reduce((sum, { fetches }) => sum + fetches, 0);
  const share = Math.min(
    1,
    (settings.images ? TRIAL.pictures : TRIAL.rows) / rows,
    ...hosts.map(({ fetches }, index) => mostRows(delays[index] as number) / fetches),
  );
  const sites = sitesOf(
    hosts.map(({ fetches }) => Math.max(Math.round(fetches * share), 1)),
    { latency, ...WEB },
  );
  for (const [index, site] of sites.entries()) {
    const { address } = hosts[index] ?? {};
    if (list.resolve) site.server = address ? hosts.findIndex((host) => host.address === address) : index;
  }
  // A dead server would take down the live hosts on its address.
  for (const site of sites)
    if (sites.some((other) => other !== site && other.server === site.server)) site.latency ??= latency;
  return { sites, delays, scale };
}
