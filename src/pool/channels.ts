/** The N channels as a run sees them, on this machine or on others. */

import type { ChannelCommand, Report } from "../channel/link.js";
import type { OpenArchive, WriterEvent } from "../store/tar/reservations.js";
import type { ThreadStats } from "./messages.js";

export interface Channels {
  /** What each worker has. */
  readonly lanes: number;
  /** The output folder is ours now. */
  open?(): void;
  send(channel: number, command: ChannelCommand): void;
  /** Gives a machine the archive to fill next. */
  assign(writer: string, archive: OpenArchive): void;
  /** Requests under way are dropped. `finished` says that every row has its result. */
  close(finished: boolean): Promise<void>;
}

export interface ChannelListener {
  report(report: Report, channel?: number): void;
  writer(event: WriterEvent): void;
  /** `source` names the thread. */
  stats(source: string, stats: ThreadStats): void;
  warn(text: string): void;
  halt(error: Error): void;
}
