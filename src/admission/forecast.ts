/** What will take longest, from the active hosts. Those with the most time left are always among them. */
import { askedGap, paceOf } from "../model/host.js";
import { type ActiveHosts, type AdmissionRules, rowsOf } from "./active-hosts.js";

/** A host or an address, and the time that its rows need, in milliseconds. */
export interface Load {
  kind: "host" | "address";
  name: string;
  rows: number;
  time: number;
  /** The gap from one row to the next, and what sets it. */
  pace: number;
  cause: "delay" | "earned" | "server" | "unreachable" | "cap" | "ip-delay";
}

export interface Forecast {
  /** The loads with the most time left, the longest first. */
  slowest: Load[];
  /** Every row of the lists is known. */
  complete: boolean;
  /** Fetches still to be made, and how many of them belong to active hosts. */
  fetches: number;
  activeRows: number;
  /** Samples that wait on joiners for their archive's upload. Their rows are still pending. */
  held?: number;
  /** Files that were there already, and wait to be hashed. */
  onDisk: { files: number; bytes: number };
  /** With `--upload`: the files or archives that wait for that, and whether they are what holds the run back. */
  uploads?: { items: number; bytes: number; holds: boolean } | undefined;
  /** In the whole folder. */
  hosts: number;
}

const SHOWN = 16;

/** A pause this short may be our own, for want of descriptors. */
const LEAST_PAUSE = 250;

export function loadsOf(
  active: ActiveHosts,
  { perIp, ipDelay }: AdmissionRules,
  now: number,
): Pick<Forecast, "slowest" | "activeRows"> {
  const hosts = [...active.all.values()].flatMap((host): Load[] => {
    const { state, delay, record } = host;
    if (state.givenUp || state.pin?.problem) return [];
    const pace = paceOf(state, delay);
    const pause = Math.max(state.pausedUntil - now, 0);
    const rows = rowsOf(host);
    const isUnreachable = pause > 0 && Object.keys(state.failures ?? {}).length > 0;
    const asks = askedGap(state) > (state.earned?.delay ?? delay) || pause > Math.max(rows * pace, LEAST_PAUSE);
    const cause = isUnreachable ? "unreachable" : asks ? "server" : pace < delay ? "earned" : "delay";
    return [{ kind: "host", name: record.name, rows, pace, cause, time: pause + Math.max(rows - 1, 0) * pace }];
  });
  const addresses = [...active.byAddress].map(([name, neighbours]): Load => {
    let [rows, busy, requests] = [active.parked.get(name) ?? 0, 0, 0];
    for (const host of neighbours) {
      rows += rowsOf(host);
      busy += host.state.busy;
      requests += host.state.requests;
    }
    const byCap = (requests && busy / requests) / perIp;
    const pace = Math.max(byCap, ipDelay);
    return { kind: "address", name, rows, pace, cause: pace > byCap ? "ip-delay" : "cap", time: rows * pace };
  });
  const slowest = [...hosts, ...addresses].sort((a, b) => b.time - a.time).slice(0, SHOWN);
  return { slowest, activeRows: hosts.reduce((sum, { rows }) => sum + rows, 0) };
}
