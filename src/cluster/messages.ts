/**
 * What travels over Redis. A session lasts from the start of `get` until it ends or loses its connection; a new one
 * shares nothing with the last.
 */

import type { PlainError } from "../model/errors.js";
import type { RUN_SETTINGS } from "../pool/local-channels.js";
import type { ThreadStats } from "../pool/messages.js";
import type { Settings } from "../settings/settings.js";
import type { UploadsLeft } from "../store/upload/uploader.js";
import { PUBLISHING_LEASE, type Receipt, type WriterEvent, type WriterOrder } from "../store/writers.js";
import type { SentCommand, SentReports } from "./wire.js";

/** In milliseconds. A worker stops `margin` before its lease ends, for clocks that run at different speeds. */
export const LEASE = { length: 5000, margin: 250 };

/** How often each side speaks, and after how long a silent one counts as gone. */
export const HEARTBEAT = { every: 400, silence: 2500 };

/** A silent holder has long lost the right to publish by now, and what it has not uploaded is fetched again. */
export const HOLDER_SILENCE = 2 * PUBLISHING_LEASE;

/** How long a run waits without Redis or without any joiner. */
export const PATIENCE = 5 * 60_000;

/** From `get` to every joiner. `shares` says how many channels each should hold. */
export type Broadcast =
  | {
      kind: "running";
      session: string;
      version: string;
      settings: Pick<Settings, (typeof RUN_SETTINGS)[number]>;
      needsHandler: boolean;
      shares: Record<string, number>;
      /** The `sentAt` of each holder's last report. It may publish for `PUBLISHING_LEASE` from then. */
      heard: Record<string, number>;
      /** The joiners are to stop, upload what they hold, and leave. */
      isEnding: boolean;
    }
  | { kind: "stopped" | "finished"; session: string };

/** What belongs to one lease of a channel. A later lease has a higher number. */
export type Leased<Items> = [channel: number, lease: number, items: Items];

/** From a joiner to `get`. */
export interface JoinerReport {
  session: string;
  joiner: string;
  /** Each lease that it holds, with its new reports. */
  channels: Leased<SentReports>[];
  threadStats: [thread: string, stats: ThreadStats][];
  /** With each heartbeat. */
  presence?: Presence;
  /** It needs an archive to fill. */
  needs?: Extract<WriterEvent, { kind: "needs" }> | undefined;
  receipts?: Receipt[];
  halt?: PlainError | undefined;
  /** Its workers have `stopped`, so it has no more results than these; or it has `left`, and stores nothing more. */
  ending?: "stopped" | "left";
}

export interface Presence {
  /** Its host name and process id. */
  name: string;
  /** On its own clock. */
  sentAt: number;
  isHolder: boolean;
  notUploaded: UploadsLeft | undefined;
}

/** From `get` to one joiner. A holder that `isDismissed` was silent for too long, and must begin afresh. */
export interface JoinerWork {
  channels: Leased<SentCommand[]>[];
  orders: WriterOrder[];
  isDismissed?: true;
}

/**
 * Redis's publish and subscribe ignores the database's number, so the names have it. The braces in the keys' `prefix`
 * put them all in one hash slot, which Redis in cluster mode demands of keys that are used together.
 */
export function namesOf(
  redisUrl: string,
  run: string,
): Record<"prefix" | "all" | "coordinator", string> & { joiner(id: string): string } {
  const name = `${Number(new URL(redisUrl).pathname.slice(1))}:${encodeURIComponent(run).replaceAll("*", "%2A")}`;
  const topic = `politeget:${name}`;
  return {
    prefix: `politeget:{${name}}`,
    all: `${topic}:all`,
    coordinator: `${topic}:coordinator`,
    joiner: (id) => `${topic}:joiner:${id}`,
  };
}
