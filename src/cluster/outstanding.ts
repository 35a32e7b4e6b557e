/**
 * What the producer has given one channel and not yet got back. Whoever takes the channel over is given all of it
 * again, so a joiner or Redis can be lost at any moment.
 */
import { type ChannelCommand, type HostWork, type Report, revised } from "../channel/link.js";
import type { Request } from "../model/request.js";

interface HostRequests {
  /** The last one, with the host's latest state. */
  work: HostWork;
  requests: Map<number, Request>;
}

export class Outstanding {
  readonly #hosts = new Map<string, HostRequests>();
  readonly #byRequest = new Map<number, HostRequests>();
  /** The worker of each request that has started. */
  readonly #started = new Map<number, number>();

  note(command: ChannelCommand): void {
    if (command.kind === "drop") this.#hosts.delete(command.host);
    if (command.kind !== "work") return;
    const { requests, repeated: _, revisions = [], ...work } = command;
    const host = this.#hosts.get(command.host) ?? { work: command, requests: new Map<number, Request>() };
    host.work = { ...work, requests: [], state: host.work.state };
    this.#hosts.set(command.host, host);
    for (const [id, revision] of revisions) {
      const request = host.requests.get(id);
      if (request) host.requests.set(id, { ...request, options: revised(request.options, revision) });
    }
    for (const request of requests) {
      host.requests.set(request.id, request);
      this.#byRequest.set(request.id, host);
    }
  }

  /** Returns whether the report is about something that the channel was given. */
  settle(report: Report): boolean {
    if (!("id" in report)) return true;
    const host = this.#byRequest.get(report.id);
    if (!host) return false;
    if (report.kind === "started") this.#started.set(report.id, report.worker);
    else this.#started.delete(report.id);
    if (report.kind !== "ended") return true;
    host.work.state = report.state;
    host.requests.delete(report.id);
    return this.#byRequest.delete(report.id);
  }

  /** The channel's owner is gone, and with it the requests under way. */
  interrupt(): Report[] {
    const reports = [...this.#started].map(([id, worker]): Report => ({ kind: "requeued", id, worker }));
    this.#started.clear();
    return reports;
  }

  /** All that is open, for a new owner. The last one may have written to any of these hosts until `lastWriting`. */
  replay(lastWriting: number): HostWork[] {
    return [...this.#hosts.values()].map(({ work, requests }) => {
      work.state = { ...work.state, writtenAt: Math.max(work.state.writtenAt, lastWriting) };
      return {
        ...work,
        requests: [...requests.values()].map((request) =>
          lastWriting ? { ...request, options: { ...request.options, resume: true } } : request,
        ),
      };
    });
  }
}
