/** What will take longest, from the resident hosts. Those with the most time left are always among them. */
import { paceOf } from "../channel/host-rules.js";
import type { Forecast, Load } from "../frontier/messages.js";
import type { Settings } from "../settings/settings.js";
import type { Resident, Residents } from "./active-hosts.js";

const SHOWN = 16;

export function loadsOf(
  residents: Residents,
  settings: Settings,
  now: number,
): Pick<Forecast, "slowest" | "residentRows"> {
  const rowsOf = ({ host, out }: Resident): number => Math.max(host.pending + host.waiting, out);
  const hosts = [...residents.all.values()].flatMap((resident): Load[] => {
    const { state, delay, crawlDelay, host } = resident;
    const pace = paceOf(state, Math.max(delay, crawlDelay));
    const pause = Math.max(state.pausedUntil - now, 0);
    if (state.verdict || resident.pin?.problem) return [];
    const rows = rowsOf(resident);
    const cause = pace > delay || pause > rows * pace ? "server" : "delay";
    return [{ kind: "host", name: host.name, rows, pace, cause, time: pause + Math.max(rows - 1, 0) * pace }];
  });
  const addresses = [...residents.byAddress].map(([name, neighbours]): Load => {
    let [rows, busy, requests] = [residents.parked.get(name) ?? 0, 0, 0];
    for (const resident of neighbours) {
      rows += rowsOf(resident);
      busy += resident.state.busy;
      requests += resident.state.requests;
    }
    const byCap = (requests && busy / requests) / settings.perIp;
    const pace = Math.max(byCap, settings.ipDelay);
    return { kind: "address", name, rows, pace, cause: pace > byCap ? "ip-delay" : "cap", time: rows * pace };
  });
  const slowest = [...hosts, ...addresses].sort((a, b) => b.time - a.time).slice(0, SHOWN);
  return { slowest, residentRows: hosts.reduce((sum, { rows }) => sum + rows, 0) };
}
