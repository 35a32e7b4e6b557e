/**
 * Commands and reports as they travel, in a short form, since `get` reads or writes one for every request. Moments travel as
 * durations, since machines share no clock. The time on the way makes each cooldown a little longer, never shorter.
 */
import type { ChannelCommand, HostWork, Report } from "../channel/link.js";
import { type HostState, shifted } from "../model/host.js";
import type { Outcome } from "../model/outcome.js";
import { NO_OPTIONS, newRequest, type Request, type RequestOptions } from "../model/request.js";
import { now } from "../runtime/clock.js";

/** The channel sets a request's other fields. */
type SentRequest = [
  id: number,
  kind: Request["kind"],
  fetch: number,
  url: string,
  path: string | null,
  options: RequestOptions | null,
];

export type SentCommand =
  Exclude<ChannelCommand, HostWork> | (Omit<HostWork, "requests"> & { requests: SentRequest[] });

/** The reports of one host share its latest state. */
export interface SentReports {
  states: HostState[];
  reports: (Report | [id: number, worker: number] | [id: number, worker: number, outcome: Outcome, state: number])[];
}

export function packCommands(commands: ChannelCommand[]): SentCommand[] {
  const pack = ({ id, kind, fetch, url, path, options }: Request): SentRequest => [
    id,
    kind,
    fetch,
    url,
    path ?? null,
    options === NO_OPTIONS ? null : options,
  ];
  return commands.map((command) =>
    command.kind === "work"
      ? { ...command, state: shifted(command.state, -now()), requests: command.requests.map(pack) }
      : command,
  );
}

export function unpackCommands(commands: SentCommand[]): ChannelCommand[] {
  const unpack = ([id, kind, fetch, url, path, options]: SentRequest): Request =>
    newRequest(id, { kind, id: fetch, path: path ?? undefined }, url, options ?? NO_OPTIONS);
  return commands.map((command) =>
    command.kind === "work"
      ? { ...command, state: shifted(command.state, now()), requests: command.requests.map(unpack) }
      : command,
  );
}

export function packReports(all: Report[]): SentReports {
  const places = new Map<HostState, number>();
  const reports = all.map((report): SentReports["reports"][number] => {
    if (report.kind === "started") return [report.id, report.worker];
    if (report.kind !== "ended") return report;
    if (!places.has(report.state)) places.set(report.state, places.size);
    return [report.id, report.worker, report.outcome, places.get(report.state) as number];
  });
  return { states: Array.from(places.keys(), (state) => shifted(state, -now())), reports };
}

export function unpackReports(sent: SentReports): Report[] {
  const states = sent.states.map((state) => shifted(state, now()));
  return sent.reports.map((report): Report => {
    if (!Array.isArray(report)) return report;
    if (report.length === 2) return { kind: "started", id: report[0], worker: report[1] };
    const [id, worker, outcome, state] = report;
    return { kind: "ended", id, worker, outcome, state: states[state] as HostState };
  });
}
