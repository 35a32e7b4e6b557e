/** The joiners of a session, as `get` knows them: who is there, who is gone, and how many channels each should hold. */
import { HEARTBEAT, HOLDER_SILENCE, type JoinerReport, type Presence } from "./messages.js";

export interface KnownJoiner extends Presence {
  heardAt: number;
  channels: number;
  isStopped: boolean;
}

export class Joiners {
  /** In the order that they came. */
  readonly all = new Map<string, KnownJoiner>();
  /** Holders that are gone. Their rows are fetched again, so nothing that they say counts any more. */
  readonly dismissed = new Set<string>();
  readonly #gone: (id: string) => void;

  constructor(gone: (id: string) => void) {
    this.#gone = gone;
  }

  /** A joiner is known from its first heartbeat. One that shares DIR may be gone and come back. */
  hear({ joiner: id, presence, channels, ending }: JoinerReport, now: number): KnownJoiner | undefined {
    const known = this.all.get(id);
    const facts = presence ?? known;
    if (!facts || this.dismissed.has(id)) return undefined;
    const joiner = { ...facts, heardAt: now, channels: channels.length, isStopped: !!ending || !!known?.isStopped };
    this.all.set(id, joiner);
    return joiner;
  }

  forget(id: string): void {
    if (this.all.get(id)?.isHolder) this.dismissed.add(id);
    this.all.delete(id);
    this.#gone(id);
  }

  forgetSilent(now: number): void {
    for (const [id, { heardAt, isHolder }] of this.all)
      if (now - heardAt > (isHolder ? HOLDER_SILENCE : HEARTBEAT.silence)) this.forget(id);
  }

  shares(channels: number, now: number): Record<string, number> {
    const present = [...this.all].filter(
      ([, { heardAt, isStopped }]) => !isStopped && now - heardAt <= HEARTBEAT.silence,
    );
    return Object.fromEntries(present.map(([id], place) => [id, Math.ceil((channels - place) / present.length)]));
  }

  get heard(): Record<string, number> {
    return Object.fromEntries([...this.all].flatMap(([id, { sentAt, isHolder }]) => (isHolder ? [[id, sentAt]] : [])));
  }
}
