/** Tries settings against a simulated web on this machine, and recommends one. */
import { availableParallelism } from "node:os";
import { messageOf, UsageError } from "../../model/errors.js";
import type { Options } from "../../options.js";
import { channelOf } from "../../producer/route.js";
import { quoted } from "../../runtime/units.js";
import { count } from "../../settings/kinds.js";
import { settle } from "../../settings/settings.js";
import { type PlanOptions, parseAssumptions } from "../plan/options.js";
import { type Model, modelOf } from "./model.js";
import { urlsOf } from "./sites.js";
import { keyOf, type Parallelism, parseSweep, type Setting, type SweepOptions, settingsToTry } from "./sweep.js";
import { runTrial } from "./trial.js";
import { startWeb, type Web } from "./web.js";

export interface BenchOptions extends Omit<PlanOptions, keyof Parallelism | "lists">, SweepOptions {
  /** The web is shaped like these. */
  lists?: string[] | undefined;
  /** Look their hosts up, to learn which share an address. */
  resolve?: boolean | undefined;
  /** Trials of each setting. The median counts. */
  repeat?: number | undefined;
  onTrial?: ((done: number, all: number) => void) | undefined;
}

export interface Measurement {
  group: Setting["group"];
  channels: number;
  per_ip: number;
  threads: number;
  lanes: number;
  /** From the first request to the last answer, as the servers saw it. */
  seconds: number;
  urls_per_second: number;
  mb_per_second: number;
  /** `seconds` over the polite limit for this K. */
  over_limit: number;
  /** The rows of the fullest channel over the mean. */
  balance: number;
  peak_mb: number;
  /** Requests that came too soon, and addresses that had too many at once, as the servers counted them. */
  broken: number;
}

export interface Benchmark {
  web: { urls: number; hosts: number; addresses: number; slow: number; dead: number; delay_seconds: number };
  results: Measurement[];
  /** Null if every setting broke a promise. */
  recommended: Measurement | null;
  command: string | null;
}

const FILE_SIZE = 32 * 1024;

/** Settings within this much of the fastest count as equal, and the first of them is recommended. */
const NOISE = 1.03;

const round = (value: number, digits: number): number => Number(value.toFixed(digits));

export async function bench(options: BenchOptions = {}): Promise<Benchmark> {
  const {
    lists = [],
    resolve = false,
    repeat = 1,
    onTrial,
    signal,
    latency,
    fileSize,
    bandwidth,
    channels,
    perIp,
    threads,
    lanes,
    ...rest
  } = options;
  const given = parseSweep({ channels, perIp, threads, lanes });
  const { settings } = settle({ ...rest, ...(given.perIp && { perIp: Math.max(...given.perIp) }) });
  const assumed = parseAssumptions({ latency, fileSize, bandwidth });
  const repeats = parseRepeat(repeat);
  const model = await modelOf(settings, assumed.latency, { lists, resolve, signal });
  const { sites, delays, scale } = model;
  const usual = {
    channels: settings.channels,
    perIp: settings.perIp,
    threads: settings.threads,
    lanes: settings.lanes,
  };
  const tried = settingsToTry(given, usual, availableParallelism());
  const distinct = [...new Map(tried.map((setting) => [keyOf(setting), setting])).values()];
  const delay = settings.delay * scale;
  const common: Options = {
    delay: `${delay}ms`,
    hostDelay: sites.flatMap(({ name }, index) => (delays[index] === delay ? [] : `${name}=${delays[index]}ms`)),
    ipDelay: `${settings.ipDelay * scale}ms`,
    maxHosts: settings.maxHosts,
    limitRate: assumed.bandwidth ? Math.min(assumed.bandwidth, settings.limitRate ?? Infinity) : settings.limitRate,
    layout: settings.layout,
    // Long enough for the slow servers, and short enough that the dead ones do not set the length of a trial.
    timeout: `${Math.max(assumed.latency * 10, 1000)}ms`,
    retries: 0,
  };

  const web = await startWeb({ sites, fileSize: assumed.fileSize ?? FILE_SIZE });
  const trials = new Map(distinct.map((setting) => [keyOf(setting), [] as Omit<Measurement, "group">[]]));
  try {
    for (let done = 0; done < repeats * distinct.length; done++) {
      const setting = distinct[done % distinct.length] as Setting;
      onTrial?.(done, repeats * distinct.length);
      trials.get(keyOf(setting))?.push(await measure(setting, common, web, model, settings.ipDelay * scale, signal));
    }
  } finally {
    await web.close();
  }

  const results = tried.map(({ group, ...shape }): Measurement => {
    const runs = (trials.get(keyOf(shape)) ?? []).toSorted((a, b) => a.seconds - b.seconds);
    return {
      group,
      ...(runs[runs.length >> 1] as (typeof runs)[number]),
      broken: runs.reduce((sum, { broken }) => sum + broken, 0),
    };
  });
  const polite = results.filter(({ broken, per_ip }) => broken === 0 && per_ip <= settings.perIp);
  const best = Math.min(...polite.map(({ seconds }) => seconds));
  const recommended = polite.find(({ seconds }) => seconds <= best * NOISE) ?? null;
  const sizes = {
    urls: sites.reduce((sum, { rows }) => sum + rows, 0),
    hosts: sites.length,
    addresses: new Set(web.addresses).size,
  };
  const slow = sites.filter((site) => (site.latency ?? 0) > assumed.latency).length;
  const dead = sites.filter((site) => site.latency === null).length;
  return {
    web: { ...sizes, slow, dead, delay_seconds: delay / 1000 },
    results,
    recommended,
    command: recommended && commandFor(recommended, lists, rest),
  };
}

function parseRepeat(repeat: number): number {
  try {
    return count(1, 100).parse(repeat);
  } catch (error) {
    throw new UsageError(`--repeat ${messageOf(error)}`);
  }
}

async function measure(
  { group: _, ...shape }: Setting,
  common: Options,
  web: Web,
  { sites, delays }: Model,
  ipDelay: number,
  signal?: AbortSignal,
): Promise<Omit<Measurement, "group">> {
  const trial = await runTrial(
    urlsOf(sites, web.port, "shuffled"),
    { ...common, ...shape, dnsServer: web.dnsServer },
    signal,
  );
  const { span, answers, broken } = await web.look(delays, shape.perIp);
  const rows = Array<number>(shape.channels).fill(0);
  for (const [index, site] of sites.entries()) {
    const channel = channelOf(web.addresses[index] as string, shape.channels);
    rows[channel] = (rows[channel] as number) + site.rows;
  }
  const seconds = span / 1000;
  return {
    channels: shape.channels,
    per_ip: shape.perIp,
    threads: shape.threads,
    lanes: shape.lanes,
    seconds: round(seconds, 3),
    urls_per_second: round(answers / seconds, 1),
    mb_per_second: round(trial.bytes / 2 ** 20 / seconds, 2),
    over_limit: round(span / web.limit(delays, shape.perIp, ipDelay), 3),
    balance: round((Math.max(...rows) * shape.channels) / rows.reduce((sum, some) => sum + some), 2),
    peak_mb: Math.round(trial.peakBytes / 2 ** 20),
    broken,
  };
}

/** The user's own politeness goes into it unchanged. */
function commandFor({ channels, per_ip, threads, lanes }: Measurement, lists: string[], given: Options): string {
  const kept = {
    "--delay": given.delay,
    "--host-delay": given.hostDelay,
    "--ip-delay": given.ipDelay,
    "--max-hosts": given.maxHosts,
    "--config": given.config,
  };
  const politeness = Object.entries(kept).flatMap(([flag, values]) =>
    [values ?? []].flat().flatMap((value) => [flag, String(value)]),
  );
  const words = [
    ...(lists.length > 0 ? lists : ["LIST"]),
    "-o",
    given.output ?? "DIR",
    "--channels",
    channels,
    "--per-ip",
    per_ip,
    "--threads",
    threads,
    "--lanes",
    lanes,
  ];
  return ["politeget", ...words, ...politeness].map((word) => quoted(String(word))).join(" ");
}
