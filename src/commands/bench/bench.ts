/** Tries settings against a simulated web on this machine, and recommends one. */

import { availableParallelism } from "node:os";
import { messageOf, UsageError } from "../../model/errors.js";
import type { Options } from "../../options.js";
import { channelOf } from "../../producer/route.js";
import { settle } from "../../settings/settings.js";
import { count } from "../../values/kinds.js";
import { parseAssumptions } from "../plan/options.js";
import { threadsFed } from "./capacity.js";
import { commandFor } from "./command.js";
import { type Candidate, median, recommend, spread, trialsToRun } from "./decisions.js";
import { type Model, modelOf } from "./model.js";
import { fileFor, pipelineOf } from "./pipeline.js";
import type { Benchmark, BenchOptions, Measurement } from "./results.js";
import { urlsOf } from "./sites.js";
import { keyOf, parseSweep, type Setting, settingsToTry } from "./sweep.js";
import { runTrial } from "./trial.js";
import { startWeb, type Web } from "./web.js";

interface Entry extends Candidate {
  setting: Setting;
  trials: Measurement[];
  /** Seconds that its last trial took, with the start of its process. */
  took?: number;
}

/** In seconds. A sweep that the user did not spell out starts no trial after `sweep`, and gives one up after `overdue`. */
const TIME = { sweep: 50, overdue: 65, capacity: 6, capacityOverdue: 20 };

const round = (value: number, digits: number): number => Number(value.toFixed(digits));

export async function bench(options: BenchOptions = {}): Promise<Benchmark> {
  const {
    lists = [],
    resolve = false,
    repeat = 1,
    onTrial,
    onProgress,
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
  if (settings.input.length > 0)
    throw new UsageError("bench sends nothing off this machine: name a list on disk, without -i");
  const model = await modelOf(settings, assumed.latency, { lists, options: rest, resolve, signal });
  const { sites, delays, scale } = model;
  const usual = {
    channels: settings.channels,
    perIp: settings.perIp,
    threads: settings.threads,
    lanes: settings.lanes,
  };
  const tried = settingsToTry(given, usual, availableParallelism());
  const isUsual = (setting: Setting): boolean => keyOf(setting) === keyOf(usual);
  const entries = new Map<string, Entry>();
  for (const setting of [...tried.filter(isUsual), ...tried]) {
    const entry = { setting, isExtra: setting.group !== "sweep", seconds: [], isBroken: false, trials: [] };
    if (!entries.has(keyOf(setting))) entries.set(keyOf(setting), entry);
  }
  const candidates = [...entries.values()];
  const isTimed = repeats === 1 && Object.values(given).every((values) => values.length === 1);
  const delay = settings.delay * scale;
  const common: Options = {
    delay: `${delay}ms`,
    hostDelay: sites.flatMap(({ name }, index) => (delays[index] === delay ? [] : `${name}=${delays[index]}ms`)),
    ipDelay: `${settings.ipDelay * scale}ms`,
    maxHosts: settings.maxHosts,
    limitRate: assumed.bandwidth ? Math.min(assumed.bandwidth, settings.limitRate ?? Infinity) : settings.limitRate,
    ...pipelineOf(settings),
    // Long enough for the slow servers, and short enough that the dead ones do not set the length of a trial.
    timeout: `${Math.max(assumed.latency * 10, 1000)}ms`,
    retries: 0,
  };

  const served = await fileFor(settings, assumed.fileSize);
  const web = await startWeb({ sites, ...served });
  const shape = {
    urls: sites.reduce((sum, { rows }) => sum + rows, 0),
    hosts: sites.length,
    addresses: new Set(web.addresses).size,
    slow: sites.filter((site) => (site.latency ?? 0) > assumed.latency).length,
    dead: sites.filter((site) => site.latency === null).length,
    delay_seconds: delay / 1000,
    file_bytes: served.fileSize,
    pictures: !!settings.images,
  };
  const found = (fed: number | null): Benchmark => {
    const recommended = summed(recommend(candidates));
    const cores = availableParallelism();
    return {
      web: shape,
      results: tried.flatMap((setting) => {
        const result = summed(entries.get(keyOf(setting)));
        return result ? { ...result, group: setting.group } : [];
      }),
      recommended,
      command: recommended && commandFor(recommended, lists, rest),
      baseline: summed(candidates[0]),
      untried: candidates.filter(({ trials }) => trials.length === 0).length,
      machine: { cores, threads_fed: fed, usable_threads: fed && Math.min(fed, cores) },
    };
  };

  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  const toRun = (): Entry[] => (isTimed && elapsed() > TIME.sweep ? [] : trialsToRun(candidates, repeats));
  try {
    for (let done = 0, left = toRun(); left[0]; done++) {
      const [entry] = left;
      onTrial?.(done, done + left.length);
      const before = elapsed();
      const run = (stop?: AbortSignal): Promise<Measurement> =>
        measure(entry.setting, common, web, model, settings.ipDelay * scale, stop);
      const trial = await (isTimed && done > 0 ? within(TIME.overdue - before, run, signal) : run(signal));
      if (!trial) break;
      entry.trials.push(trial);
      entry.seconds.push(trial.seconds);
      entry.isBroken ||= trial.broken > 0;
      entry.took = elapsed() - before;

      left = toRun();
      const usually = median(candidates.flatMap(({ took }) => took ?? []));
      const needed = left.reduce((sum, { took = usually }) => sum + took, 0);
      const allowed = isTimed ? Math.max(TIME.sweep + usually - elapsed(), 0) : Infinity;
      onProgress?.({ trial, soFar: found(null), secondsLeft: Math.min(needed, allowed) + TIME.capacity });
    }
  } finally {
    await web.close();
  }
  // Pictures are resized on threads other than the workers', so the workers' time tells nothing.
  if (settings.images) return found(null);
  return found(await within(TIME.capacityOverdue, (stop) => threadsFed(pipelineOf(settings), stop), signal));
}

/** The median trial, with what all of them broke. */
function summed(entry: Entry | undefined): Measurement | null {
  const middle = entry?.trials.find(({ seconds }) => seconds === median(entry.seconds));
  if (!entry || !middle) return null;
  return {
    ...middle,
    broken: entry.trials.reduce((sum, { broken }) => sum + broken, 0),
    trials: entry.trials.length,
    spread_seconds: round(spread(entry.seconds), 3),
  };
}

/** Null if the work was given up for taking longer. */
async function within<Result>(
  seconds: number,
  work: (stop: AbortSignal) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result | null> {
  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(), seconds * 1000);
  try {
    return await work(AbortSignal.any(signal ? [signal, overdue.signal] : [overdue.signal]));
  } catch (error) {
    if (overdue.signal.aborted && error === overdue.signal.reason) return null;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function parseRepeat(repeat: number): number {
  try {
    return count(1, 100).parse(repeat);
  } catch (error) {
    throw new UsageError(`--repeat ${messageOf(error)}`);
  }
}

async function measure(
  { group, ...shape }: Setting,
  common: Options,
  web: Web,
  { sites, delays }: Model,
  ipDelay: number,
  signal?: AbortSignal,
): Promise<Measurement> {
  const trial = await runTrial(
    urlsOf(sites, web.port, "shuffled"),
    { ...common, ...shape, dnsServer: web.dnsServer },
    signal,
  );
  const { span: serving, startedAt, answers, broken } = await web.look(delays, shape.perIp);
  if (common.handler && trial.counts.ok === 0)
    throw new UsageError(`--handler ${common.handler} failed on every simulated file: run bench without it`);
  const span = Math.max(serving, trial.storedAt - startedAt);
  const rows = Array<number>(shape.channels).fill(0);
  for (const [index, site] of sites.entries()) {
    const channel = channelOf(web.addresses[index] as string, shape.channels);
    rows[channel] = (rows[channel] as number) + site.rows;
  }
  const seconds = span / 1000;
  return {
    group,
    channels: shape.channels,
    per_ip: shape.perIp,
    threads: shape.threads,
    lanes: shape.lanes,
    seconds: round(seconds, 3),
    urls_per_second: round(answers / seconds, 1),
    mb_per_second: round((answers * web.fileSize) / 2 ** 20 / seconds, 2),
    over_limit: round(span / web.limit(delays, shape.perIp, ipDelay), 3),
    balance: round((Math.max(...rows) * shape.channels) / rows.reduce((sum, some) => sum + some), 2),
    peak_mb: Math.round(trial.peakBytes / 2 ** 20),
    broken,
    busiest_thread_seconds: trial.threadSeconds[0] ?? null,
    trials: 1,
    spread_seconds: 0,
  };
}
