/** Serves channels for a `get --redis` on another machine, until that run has finished. */
import { addAbortListener } from "node:events";
import { Joiner } from "../cluster/joiner.js";
import { PATIENCE } from "../cluster/messages.js";
import { UsageError } from "../model/errors.js";
import type { Options } from "../options.js";
import { locateHandler } from "../pool/local-channels.js";
import { Observers, type RunEvents } from "../run/events.js";
import { abortable } from "../runtime/abort.js";
import { readOptions } from "../settings/settings.js";

export interface JoinOptions extends Pick<Options, "output" | "run" | "threads" | "handler" | "limitRate" | "config"> {
  /** Here or in the config file. */
  redis?: string | undefined;
  /** Stops it at once. The promise then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Makes it stop fetching, upload what it has on a disk of its own, and settle. */
  leave?: AbortSignal | undefined;
  /** Listeners, as for a run's `on`. */
  on?: { [Name in keyof RunEvents]?: (event: RunEvents[Name]) => void } | undefined;
}

export async function join({ signal, leave, on = {}, ...options }: JoinOptions, patience = PATIENCE): Promise<void> {
  const own = readOptions(options);
  if (!own.redis) throw new UsageError("join needs --redis URL, the same as the run's");
  if (own.handler) locateHandler(own.handler);
  signal?.throwIfAborted();
  const observers = new Observers();
  for (const [name, listener] of Object.entries(on)) observers.on(name as keyof RunEvents, listener as () => void);
  const joiner = new Joiner(own, patience, {
    request: (...values) => observers.request(...values),
    note: (text) => observers.tell("note", text),
    warn: (text) => observers.tell("warning", text),
  });
  const leaving = leave && addAbortListener(leave, () => joiner.leave());
  try {
    await abortable(joiner.ended, signal);
  } finally {
    leaving?.[Symbol.dispose]();
    await joiner.close();
  }
}
