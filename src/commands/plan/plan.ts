/** Predicts a run without fetching any of its rows. */
import { availableParallelism } from "node:os";
import { UsageError } from "../../model/errors.js";
import { channelOf } from "../../producer/route.js";
import { shorterMinDelay } from "../../run/advice.js";
import { parseValue, readOptions, settle } from "../../settings/settings.js";
import { type Cause, explain } from "./advice.js";
import { assumptionsInWords } from "./assumptions.js";
import { countRows, resolveHosts } from "./count-hosts.js";
import { costsOf, USUAL_FILE_SIZE } from "./cpu.js";
import type { Bound } from "./limit.js";
import { CONNECTION_SPEED, CORES, type PlanOptions, parseAssumptions } from "./options.js";
import { type Prediction, type Predictor, predict, type Setup } from "./prediction.js";
import type { Tail } from "./simulation.js";

export interface Plan {
  /** Invalid ones too. */
  rows: number;
  invalid: number;
  /** Resolved or not. */
  hosts: number;
  unresolved: number;
  addresses: number;
  /** With `minDelay`, at best. */
  seconds: number;
  /** No downloader that keeps the cap and the delay, or `minDelay` if given, can finish sooner. */
  limit_seconds: number;
  /** The host or address that sets that limit. */
  bottleneck: string | null;
  /** What sets `seconds`, and the option that would lift it. */
  limited_by: Cause | null;
  advice: string | null;
  /** The hosts and addresses that need the most time. */
  slowest: { name: string; cause: Bound["cause"]; rows: number; seconds: number }[];
  /** The rows to fetch in each. */
  channels: number[];
  /** What was detected of the lists, and any warnings. */
  notes: string[];
  /** The seconds until 90%, 99% and all of the rows to fetch are done. */
  tail?: Tail;
  /** The same at best with a `--min-delay` of so many seconds: the given one, else one to try. Null for a very short delay. */
  at_best?: { min_delay: number; given: boolean; tail: Tail } | null;
  /** The CPU time of all cores together. */
  cpu_seconds?: number;
  /** What the prediction rests on, in sentences. */
  assumptions?: string[];
}

const inSeconds = (time: number): number => Math.round(time) / 1000;

const tailOf = ({ tail: { p90, p99, all } }: Prediction): Tail => ({
  p90: inSeconds(p90),
  p99: inSeconds(p99),
  all: inSeconds(all),
});

export async function plan(given: PlanOptions): Promise<Plan> {
  const { lists = [], latency, fileSize, bandwidth, connectionSpeed, cores: givenCores, signal, ...options } = given;
  const cores = parseValue("cores", CORES.kind, givenCores ?? availableParallelism());
  // The defaults of these two follow the cores, which may be another machine's.
  const { perIp, channels = Math.max(4, Math.ceil(cores / perIp)), threads = cores } = readOptions(options);
  const settings = { ...settle(options).settings, channels, threads: Math.min(threads, channels * perIp) };
  const assumed = parseAssumptions({ latency, fileSize, bandwidth });
  if (lists.length + settings.input.length === 0) throw new UsageError("name a list to plan for");
  if (assumed.bandwidth && assumed.fileSize === undefined)
    throw new UsageError("--bandwidth needs --file-size, to know how much there is to fetch");
  const speed =
    connectionSpeed === undefined ? undefined : parseValue("connectionSpeed", CONNECTION_SPEED.kind, connectionSpeed);
  if (speed && assumed.fileSize === undefined)
    throw new UsageError("--connection-speed needs --file-size, to know how much there is to fetch");
  const cpu = await costsOf(settings, assumed.fileSize ?? USUAL_FILE_SIZE);
  const counted = await countRows(lists, options, signal);
  await resolveHosts(counted, settings, signal);

  const setup: Setup = { ...settings, ...assumed, connectionSpeed: speed, cores, cpu };
  const predictWith: Predictor = (change) => predict(counted.hosts, { ...setup, ...change }, signal);
  const run = await predictWith({});
  const minDelay = settings.minDelay ?? shorterMinDelay(settings);
  const best = minDelay === settings.minDelay ? run : await predictWith({ minDelay });
  // A simulation takes seconds on a long list, so the advice does not repeat that one.
  const explanation = await explain(setup, run, async (change) =>
    minDelay !== undefined && change.minDelay === minDelay ? best : predictWith(change),
  );

  const rowsByChannel = Array<number>(channels).fill(0);
  const addresses = new Set<string>();
  for (const { address, fetches } of counted.hosts) {
    if (address === undefined) continue;
    const channel = channelOf(address, channels);
    rowsByChannel[channel] = (rowsByChannel[channel] as number) + fetches;
    addresses.add(address);
  }
  return {
    rows: counted.rows,
    invalid: counted.invalid,
    hosts: counted.hosts.length,
    unresolved: counted.hosts.filter(({ address }) => address === undefined).length,
    addresses: addresses.size,
    seconds: inSeconds(run.tail.all),
    limit_seconds: inSeconds(run.slowest[0]?.time ?? 0),
    bottleneck: run.slowest[0]?.name ?? null,
    ...explanation,
    slowest: run.slowest.map(({ name, cause, requests, time }) => ({
      name,
      cause,
      rows: requests,
      seconds: inSeconds(time),
    })),
    channels: rowsByChannel,
    notes: counted.notes,
    tail: tailOf(run),
    at_best: minDelay === undefined ? null : { min_delay: minDelay / 1000, given: best === run, tail: tailOf(best) },
    cpu_seconds: inSeconds(run.work),
    assumptions: assumptionsInWords(setup),
  };
}
