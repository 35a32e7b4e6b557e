/** Predicts a run without fetching any of its rows. */
import { UsageError } from "../../model/errors.js";
import { channelOf } from "../../producer/route.js";
import { liftingOption } from "../../run/advice.js";
import { showSeconds } from "../../runtime/units.js";
import { ruleFor } from "../../settings/hosts.js";
import { parseValue, type Settings, settle } from "../../settings/settings.js";
import { countRows, resolveHosts } from "./count-hosts.js";
import { type Bound, bounds, type Demand } from "./limit.js";
import { CONNECTION_SPEED, type PlanOptions, parseAssumptions } from "./options.js";
import { addSending } from "./sending.js";
import { simulate } from "./simulation.js";

export interface Plan {
  /** Invalid ones too. */
  rows: number;
  invalid: number;
  /** Resolved or not. */
  hosts: number;
  unresolved: number;
  addresses: number;
  seconds: number;
  /** No downloader that keeps the delay and the cap can finish sooner. */
  limit_seconds: number;
  /** The host or address that sets that limit. */
  bottleneck: string | null;
  /** What sets `seconds`, and the option that would lift it. */
  limited_by: Bound["cause"] | "lanes" | "bandwidth" | "max-hosts" | null;
  advice: string | null;
  /** The hosts and addresses that need the most time. */
  slowest: { name: string; cause: Bound["cause"]; rows: number; seconds: number }[];
  /** The rows to fetch in each. */
  channels: number[];
  /** What was detected of the lists, and any warnings. */
  notes: string[];
}

const SLOWEST = 6;

/** A run within this much of the polite limit is held back by politeness alone. */
const NEAR = 1.1;

export async function plan(given: PlanOptions): Promise<Plan> {
  const { lists = [], latency, fileSize, bandwidth, connectionSpeed, signal, ...options } = given;
  const { settings } = settle(options);
  const assumed = parseAssumptions({ latency, fileSize, bandwidth });
  if (lists.length + settings.input.length === 0) throw new UsageError("name a list to plan for");
  if (assumed.bandwidth && assumed.fileSize === undefined)
    throw new UsageError("--bandwidth needs --file-size, to know how much there is to fetch");
  const speed =
    connectionSpeed === undefined ? undefined : parseValue("connectionSpeed", CONNECTION_SPEED.kind, connectionSpeed);
  if (speed && assumed.fileSize === undefined)
    throw new UsageError("--connection-speed needs --file-size, to know how much there is to fetch");
  const counted = await countRows(lists, options, signal);
  await resolveHosts(counted, settings, signal);

  const channels = Array<number>(settings.channels).fill(0);
  const demands = counted.hosts.flatMap(({ name, address, fetches }): Demand | [] => {
    if (address === undefined) return [];
    const { delay = settings.delay, perIp: cap = settings.perIp } = ruleFor(name, settings.hosts);
    const channel = channelOf(address, settings.channels);
    channels[channel] = (channels[channel] as number) + fetches;
    return { name, address, delay, cap, latency: assumed.latency, requests: fetches + Number(settings.robots) };
  });
  if (speed && assumed.fileSize) {
    const isLarge = assumed.fileSize > (settings.split ?? Infinity);
    const overFtp = new Set(counted.hosts.filter(({ url }) => url.startsWith("ftp")).map(({ name }) => name));
    addSending(demands, (assumed.fileSize / speed) * 1000, settings.ipDelay, {
      files: ({ requests }) => requests - Number(settings.robots),
      canSplit: ({ name }) => isLarge && !overFtp.has(name),
    });
  }
  const rate = Math.min(assumed.bandwidth ?? Infinity, settings.limitRate ?? Infinity);
  const transfer = ((assumed.fileSize ?? 0) / rate) * 1000;
  const time = await simulate(demands, settings, transfer, signal);
  const slowest = bounds(demands, settings.ipDelay, SLOWEST);
  const onTheLink = transfer * channels.reduce((sum, rows) => sum + rows);
  return {
    rows: counted.rows,
    invalid: counted.invalid,
    hosts: counted.hosts.length,
    unresolved: counted.hosts.length - demands.length,
    addresses: new Set(demands.map(({ address }) => address)).size,
    seconds: Math.round(time) / 1000,
    limit_seconds: Math.round(slowest[0]?.time ?? 0) / 1000,
    bottleneck: slowest[0]?.name ?? null,
    ...explain(slowest, time, onTheLink, settings, rate),
    slowest: slowest.map(({ name, cause, requests, time }) => ({
      name,
      cause,
      rows: requests,
      seconds: Math.round(time) / 1000,
    })),
    channels,
    notes: counted.notes,
  };
}

function explain(
  [first, next]: Bound[],
  time: number,
  onTheLink: number,
  settings: Settings,
  rate: number,
): Pick<Plan, "limited_by" | "advice"> {
  if (!first) return { limited_by: null, advice: null };
  const { lanes, perIp, maxHosts, ipDelay, limitRate, delay, hosts } = settings;
  if (time > first.time * NEAR) {
    if (onTheLink * 2 > time)
      return {
        limited_by: "bandwidth",
        advice:
          rate === limitRate ? "Raise --limit-rate" : "Only more bandwidth, or more machines (--redis), would lift it",
      };
    if (maxHosts) return { limited_by: "max-hosts", advice: `Raise --max-hosts above ${maxHosts}` };
    return {
      limited_by: "lanes",
      advice: `Use --lanes ${Math.min(Math.ceil((lanes * time) / first.time), 16 * lanes)}, or more channels`,
    };
  }
  const { name, cause, requests } = first;
  const lift = {
    delay: () => liftingOption(name, requests, ruleFor(name, hosts).delay ?? delay, next?.time ?? 0).option,
    cap: () => `--per-ip ${perIp * 2}`,
    "ip-delay": () => `--ip-delay ${showSeconds(ipDelay / 2000).replaceAll(" ", "")}`,
  };
  return { limited_by: cause, advice: requests > 1 ? `If the site allows it, use ${lift[cause]()}` : null };
}
