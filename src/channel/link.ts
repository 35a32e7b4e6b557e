/** What passes between the producer and a channel: plain data, one way at a time, so that a network can carry it. */
import type { Problem } from "../model/errors.js";
import type { HostState } from "../model/host.js";
import type { Outcome } from "../model/outcome.js";
import type { Request, RequestOptions } from "../model/request.js";
import type { DelayRange } from "./pace/earned-delay.js";

/** The options of a request that the settings for its host decide. */
export type Revision = [id: number, options: Pick<RequestOptions, "headers" | "insecure">];

/** Work for one host. The first work brings the host to the channel, with its address and state. */
export interface HostWork {
  kind: "work";
  host: string;
  address: string;
  state: HostState;
  delay: number;
  /** Where the run would end sooner if the host earned a shorter delay. */
  range?: DelayRange | undefined;
  /** The most requests at once that the host allows its address. */
  cap: number;
  /** The host is to get no more requests: those that wait are handed back. */
  skip?: boolean | undefined;
  requests: Request[];
  /** So many of the first are made again, and go before all that wait: a redirect's target must not expire a second time. */
  repeated?: number;
  /** For the requests that were given earlier, and their pieces, after the settings have changed. */
  revisions?: Revision[];
  /** The host's rows that are still in the frontier. */
  left: number;
  /** About how many rows the channel will get in all, with those of hosts that are not in memory yet. */
  channelLeft?: number;
}

export type ChannelCommand =
  | HostWork
  /** Hand back the host's requests that have not started. */
  | { kind: "recall"; host: string }
  /** Forget the host, all of whose requests have ended. The sender keeps its state, and so its cooldown. */
  | { kind: "drop"; host: string };

/** Each request gets exactly one `ended`. `worker` is `c·K + k`, or -1 if the request never started. */
export type Report =
  | { kind: "started"; id: number; worker: number }
  /** The machine that had started the request is gone, and another will start it again. */
  | { kind: "requeued"; id: number; worker: number }
  | { kind: "ended"; id: number; worker: number; outcome: Outcome; state: HostState }
  /** The host has blocked the run, so the 403s of these fetches did not mean what they said. */
  | { kind: "blocked"; fetches: number[]; problem: Problem }
  /** The host answers 403 to row after row, and has never served one. */
  | { kind: "refusing"; host: string };

export function revised(options: RequestOptions, revision: Revision[1]): RequestOptions {
  const { headers: _, insecure: __, ...others } = options;
  return { ...others, ...revision };
}
