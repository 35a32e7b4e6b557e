/** The N channels as a run sees them, on this machine or on others. */

import type { ChannelCommand, Report } from "../channel/link.js";
import type { WriterEvent, WriterOrder } from "../store/writers.js";
import type { ThreadStats } from "./messages.js";

export interface Channels {
  /** What each worker has. */
  readonly lanes: number;
  /** No machine is there to serve them. */
  readonly isUnserved?: boolean;
  /** The output folder is ours now. */
  open?(): void;
  send(channel: number, command: ChannelCommand): void;
  order(writer: string, order: WriterOrder): void;
  /** Requests under way are dropped. `isOrderly` says whether the run is still ending without a fault or a signal. */
  close(isOrderly: () => boolean): Promise<void>;
}

export interface ChannelListener {
  report(report: Report, channel?: number): void;
  writer(event: WriterEvent): void;
  /** `source` names the thread. */
  stats(source: string, stats: ThreadStats): void;
  warn(text: string): void;
  halt(error: Error): void;
}
