/**
 * What the producer has given one channel and not yet got back. Whoever takes the channel over is given all of it
 * again, so a joiner or Redis can be lost at any moment.
 */
import type { ChannelCommand, HostWork, Report } from "../channel/link.js";
import type { Request } from "../pool/messages.js";

interface Account {
  /** The last one, with the host's latest state. */
  work: HostWork;
  tasks: Map<number, Request>;
}

export class Outstanding {
  readonly #accounts = new Map<string, Account>();
  readonly #byTask = new Map<number, Account>();
  /** The worker of each task that has started. */
  readonly #started = new Map<number, number>();

  note(command: ChannelCommand): void {
    if (command.kind === "drop") this.#accounts.delete(command.host);
    if (command.kind !== "work") return;
    const account = this.#accounts.get(command.host) ?? { work: command, tasks: new Map<number, Request>() };
    account.work = { ...command, tasks: [], state: account.work.state };
    this.#accounts.set(command.host, account);
    for (const task of command.tasks) {
      account.tasks.set(task.id, task);
      this.#byTask.set(task.id, account);
    }
  }

  /** Returns whether the report is about something that the channel was given. */
  settle(report: Report): boolean {
    if (!("id" in report)) return true;
    const account = this.#byTask.get(report.id);
    if (!account) return false;
    if (report.kind === "started") this.#started.set(report.id, report.worker);
    else this.#started.delete(report.id);
    if (report.kind !== "ended") return true;
    account.work.state = report.state;
    account.tasks.delete(report.id);
    return this.#byTask.delete(report.id);
  }

  /** The channel's holder is gone, and with it the requests under way. */
  interrupt(): Report[] {
    const reports = [...this.#started].map(([id, worker]): Report => ({ kind: "requeued", id, worker }));
    this.#started.clear();
    return reports;
  }

  /** All that is open, for a new holder. The last one may have written to any of these hosts until `lastWriting`. */
  replay(lastWriting: number): HostWork[] {
    return [...this.#accounts.values()].map(({ work, tasks }) => {
      work.state = { ...work.state, writtenAt: Math.max(work.state.writtenAt, lastWriting) };
      return { ...work, tasks: [...tasks.values()].map((task) => (lastWriting ? { ...task, resume: true } : task)) };
    });
  }
}
