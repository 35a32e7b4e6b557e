/** What passes between the producer and a channel: plain data, one way at a time, so that a network can carry it. */
import type { Problem } from "../errors.js";
import type { Outcome, Pulse, Task } from "../pool/messages.js";
import type { Standing } from "./standing.js";

/** Work for one host. The first parcel brings the host to the channel, with its address and standing. */
export interface Parcel {
  kind: "parcel";
  host: string;
  address: string;
  standing: Standing;
  delay: number;
  /** The most requests at once that the host allows its address. */
  cap: number;
  tasks: Task[];
  /** The host's rows that are still in the frontier. */
  left: number;
}

export type Command =
  | Parcel
  /** Hand back the host's tasks that have not started. */
  | { kind: "recall"; host: string }
  /** Forget the host, all of whose tasks have ended. The sender keeps its standing, and so its cooldown. */
  | { kind: "drop"; host: string };

/** Each task gets exactly one `ended`. `worker` is `c·K + k`, or -1 if the task never started. */
export type Report =
  | { kind: "started"; id: number; worker: number }
  /** The task is back at the head of its host's queue, and will start again. */
  | { kind: "requeued"; id: number; worker: number }
  | { kind: "ended"; id: number; worker: number; outcome: Outcome; standing: Standing }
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
  send(channel: number, command: Command): void;
  /** Requests under way are dropped. `finished` says that every row has its result. */
  close(finished: boolean): Promise<void>;
}

export interface ChannelListener {
  report(report: Report, channel?: number): void;
  /** `source` names the thread. */
  pulse(source: string, pulse: Pulse): void;
  warn(text: string): void;
  halt(error: Error): void;
}
