/** The state of each host between its stays in memory, and between runs. */

import type { StateStorage } from "../../admission/storage.js";
import { carriedOver, type HostState, newHostState, shifted } from "../../model/host.js";
import { now } from "../../runtime/clock.js";
import { type Database, EACH } from "../db/database.js";
import { readFact, writeFact } from "../db/folder.js";

/** Its moments are on the clock of `run`, which read `at` when the wall clock read `wall`. */
interface Saved {
  state: HostState;
  run: number;
  at: number;
  wall: number;
}

/** A wall clock that was set back cannot make a wait longer than it was. */
const onOurClock = (wall: number): number => now() - Math.max(Date.now() - wall, 0);

/** Of the states that can wait, a commit takes this many, so that its cost does not grow with the active hosts. */
const MOST_PER_COMMIT = 256;

export class HostStates implements StateStorage {
  readonly #db: Database;
  readonly #run: number;
  /** A run that was killed may have written to any host until then. */
  readonly #killedBy: number;
  readonly #unsaved = new Map<number, HostState>();
  /** Active hosts whose figures have changed, the longest unsaved first. */
  readonly #waiting = new Map<number, HostState>();

  constructor(db: Database) {
    this.#db = db;
    this.#run = (readFact(db, "run") ?? 0) + 1;
    if (readFact(db, "running")) writeFact(db, "killedBy", Date.now() + 1);
    const killedBy = readFact(db, "killedBy");
    this.#killedBy = killedBy ? onOurClock(killedBy) : 0;
    writeFact(db, "run", this.#run);
    writeFact(db, "running", true);
  }

  load(hosts: number[]): HostState[] {
    const from = `SELECT * FROM host_states WHERE host IN ${EACH}`;
    const stored = new Map(this.#db.select<[number, string]>("host, json", from, JSON.stringify(hosts)));
    return hosts.map((host) => this.#unsaved.get(host) ?? this.#revive(stored.get(host)));
  }

  put(host: number, state: HostState): void {
    this.#waiting.delete(host);
    this.#unsaved.set(host, state);
  }

  /** For a host that stays in memory: one of the next commits saves it. */
  putSoon(host: number, state: HostState): void {
    (this.#unsaved.has(host) ? this.#unsaved : this.#waiting).set(host, state);
  }

  save(): void {
    let room = MOST_PER_COMMIT;
    for (const [host, state] of this.#waiting) {
      if (room-- === 0) break;
      this.put(host, state);
    }
    const stamp = { run: this.#run, at: now(), wall: Date.now() + 1 };
    const rows = [...this.#unsaved].map(([host, state]) => [host, JSON.stringify({ state, ...stamp } satisfies Saved)]);
    this.#db.insert("REPLACE INTO host_states", rows);
    this.#unsaved.clear();
  }

  /** Every host that this run has asked has been `put`. */
  close(): void {
    writeFact(this.#db, "running", false);
  }

  #revive(json: string | undefined): HostState {
    const saved = json ? (JSON.parse(json) as Saved) : undefined;
    if (saved?.run === this.#run) return saved.state;
    const state = saved ? carriedOver(shifted(saved.state, onOurClock(saved.wall) - saved.at), now()) : newHostState();
    state.writtenAt = Math.max(state.writtenAt, this.#killedBy);
    return state;
  }
}
