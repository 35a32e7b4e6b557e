/** One run of the counted hosts, with given settings on a given machine. Times are in milliseconds. */
import { floorOf, ruleFor } from "../../settings/hosts.js";
import type { Settings } from "../../settings/settings.js";
import type { CountedHost } from "./count-hosts.js";
import { type CpuCosts, hostCost, timeOnCores } from "./cpu.js";
import { type Bound, bounds } from "./limit.js";
import type { Assumptions } from "./options.js";
import { addSending } from "./sending.js";
import { type SimulatedDemand, simulate, type Tail } from "./simulation.js";

export interface Setup extends Settings, Assumptions {
  connectionSpeed: number | undefined;
  cores: number;
  cpu: CpuCosts;
}

export interface Prediction {
  tail: Tail;
  /** The least times of hosts and addresses, the longest first. */
  slowest: Bound[];
  /** How long the link and the cores are busy. */
  onLink: number;
  onCores: number;
  /** The CPU time of all cores together. */
  work: number;
}

/** Predicts the run with these changes to its setup. */
export type Predictor = (change: Partial<Setup>) => Promise<Prediction>;

const SLOWEST = 6;

export async function predict(hosts: CountedHost[], setup: Setup, signal?: AbortSignal): Promise<Prediction> {
  const { latency, fileSize = 0, bandwidth = Infinity, limitRate = Infinity, connectionSpeed, ipDelay, cpu } = setup;
  const robots = Number(setup.robots);
  let [rows, work] = [0, 0];
  const demands = hosts.flatMap(({ name, address, fetches, url }): SimulatedDemand | [] => {
    if (address === undefined) return [];
    const rule = ruleFor(name, setup.hosts);
    const { delay: firstDelay = setup.delay, perIp: cap = setup.perIp } = rule;
    const hostWork = fetches * cpu.row + hostCost(url);
    rows += fetches;
    work += hostWork;
    return {
      name,
      address,
      firstDelay,
      delay: floorOf(rule, setup),
      cap,
      latency,
      rows: fetches,
      requests: fetches + robots,
      onCores: timeOnCores(hostWork / fetches, setup.threads, setup.cores),
    };
  });
  if (connectionSpeed && fileSize) {
    const isLarge = fileSize > (setup.split ?? Infinity);
    const overFtp = new Set(hosts.filter(({ url }) => url.startsWith("ftp")).map(({ name }) => name));
    addSending(demands, (fileSize / connectionSpeed) * 1000, ipDelay, {
      files: ({ requests }) => requests - robots,
      canSplit: ({ name }) => isLarge && !overFtp.has(name),
    });
  }
  const transfer = (fileSize / Math.min(bandwidth, limitRate)) * 1000;
  const slowest = bounds(demands, ipDelay, SLOWEST);
  const onCores = demands.reduce((sum, demand) => sum + demand.rows * demand.onCores, 0);
  const tail = await simulate(demands, setup, { transfer, least: slowest[0]?.time ?? 0 }, signal);
  return { tail, slowest, onLink: transfer * rows, onCores, work };
}
