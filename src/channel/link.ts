/** What passes between the producer and a channel: plain data, one way at a time, so that a network can carry it. */
import type { Problem } from "../model/errors.js";
import type { Outcome, Request, ThreadStats } from "../pool/messages.js";
import type { HostState } from "./host-rules.js";

/** Work for one host. The first work brings the host to the channel, with its address and state. */
export interface HostWork {
  kind: "work";
  host: string;
  address: string;
  state: HostState;
  delay: number;
  /** The most requests at once that the host allows its address. */
  cap: number;
  tasks: Request[];
  /** The host's rows that are still in the frontier. */
  left: number;
}

export type ChannelCommand =
  | HostWork
  /** Hand back the host's tasks that have not started. */
  | { kind: "recall"; host: string }
  /** Forget the host, all of whose tasks have ended. The sender keeps its state, and so its cooldown. */
  | { kind: "drop"; host: string };

/** Each task gets exactly one `ended`. `worker` is `c·K + k`, or -1 if the task never started. */
export type Report =
  | { kind: "started"; id: number; worker: number }
  /** The task is back at the head of its host's queue, and will start again. */
  | { kind: "requeued"; id: number; worker: number }
  | { kind: "ended"; id: number; worker: number; outcome: Outcome; state: HostState }
  /** The host has blocked the run, so the 403s of these fetches did not mean what they said. */
  | { kind: "blocked"; fetches: number[]; problem: Problem }
  /** The host answers 403 to row after row, and has never served one. */
  | { kind: "refusing"; host: string };

/** The N channels as the producer sees them, on this machine or on others. */
export interface Channels {
  /** What each worker has. */
  readonly lanes: number;
  /** The output folder is ours now. */
  open?(): void;
  send(channel: number, command: ChannelCommand): void;
  /** Requests under way are dropped. `finished` says that every row has its result. */
  close(finished: boolean): Promise<void>;
}

export interface ChannelListener {
  report(report: Report, channel?: number): void;
  /** `source` names the thread. */
  stats(source: string, stats: ThreadStats): void;
  warn(text: string): void;
  halt(error: Error): void;
}
