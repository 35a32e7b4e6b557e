import type { FromFrontier } from "../messages.js";

/** What the parts that take lists in need of the frontier. */
export interface ImportHooks {
  /** Makes a change to the tables, unless the run is over, and then takes a turn. */
  change(work: () => void): void;
  post(message: FromFrontier): void;
  firstHost(host: string): void;
  /** Commits, and waits until all finished files are in the bucket, if there is one. */
  settle(): Promise<void>;
  readonly over: boolean;
}
