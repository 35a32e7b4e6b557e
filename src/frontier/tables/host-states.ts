/** What outlasts a host's stay in memory: its state, and within one run its pin. */
import { carriedOver, type HostState, newHostState, shifted } from "../../channel/host-rules.js";
import { now } from "../../runtime/clock.js";
import { type Database, EACH } from "../db/database.js";
import type { Pin } from "../messages.js";

export interface Memory {
  state: HostState;
  pin: Pin | undefined;
  crawlDelay: number;
}

/** Its moments are on the clock of `run`, which read `at` when the wall clock read `wall`. */
interface Stored extends Omit<Memory, "state"> {
  standing: HostState;
  run: number;
  at: number;
  wall: number;
}

export class HostStates {
  readonly #db: Database;
  readonly #run: number;
  readonly #unsaved = new Map<number, Memory>();

  constructor(db: Database, run: number) {
    this.#db = db;
    this.#run = run;
  }

  load(hosts: number[]): Memory[] {
    const from = `SELECT * FROM standings WHERE host IN ${EACH}`;
    const stored = new Map(this.#db.select<[number, string]>("host, json", from, JSON.stringify(hosts)));
    return hosts.map((host) => this.#unsaved.get(host) ?? this.#revive(stored.get(host)));
  }

  put(host: number, memory: Memory): void {
    this.#unsaved.set(host, memory);
  }

  /** When these hosts' last requests were written is not known, so a full cooldown starts now. */
  interrupt(hosts: number[]): void {
    this.load(hosts).forEach((memory, index) => {
      memory.state.writtenAt = now();
      this.put(hosts[index] as number, memory);
    });
  }

  save(): void {
    const stamp = { run: this.#run, at: now(), wall: Date.now() + 1 };
    const rows = [...this.#unsaved].map(([host, { state, pin, crawlDelay }]) => [
      host,
      JSON.stringify({ standing: state, pin, crawlDelay, ...stamp } satisfies Stored),
    ]);
    this.#db.insert("REPLACE INTO standings", rows);
    this.#unsaved.clear();
  }

  #revive(json: string | undefined): Memory {
    if (!json) return { state: newHostState(), pin: undefined, crawlDelay: 0 };
    const stored = JSON.parse(json) as Stored;
    if (stored.run === this.#run) return { ...stored, state: stored.standing };
    // A wall clock that was set back cannot make a wait longer than it was.
    const then = now() - Math.max(Date.now() - stored.wall, 0);
    return { state: carriedOver(shifted(stored.standing, then - stored.at), now()), pin: undefined, crawlDelay: 0 };
  }
}
