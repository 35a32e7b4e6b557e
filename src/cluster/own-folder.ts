/** A holder's folder for one session. Several joiners may be given the same DIR, so each makes its own inside that. */
import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { messageOf, UsageError } from "../model/errors.js";
import { STATE } from "../model/places.js";

/** In milliseconds. A folder in use is touched `every` so often. One that has not been for long is a dead joiner's. */
const TOUCH = { every: 5000, dead: 30_000 };

const FORCE = { recursive: true, force: true, maxRetries: 3 };

export class OwnFolder {
  readonly path: string;
  readonly #parent: string;
  /** Other machines have other clocks, so their folders are left alone. */
  readonly #prefix = `joiner-${encodeURIComponent(hostname())}-`;
  readonly #timer: NodeJS.Timeout;

  constructor(output: string) {
    this.#parent = join(output, STATE);
    try {
      mkdirSync(this.#parent, { recursive: true, mode: 0o700 });
      this.path = mkdtempSync(join(this.#parent, this.#prefix));
      mkdirSync(join(this.path, STATE));
    } catch (error) {
      throw new UsageError(`cannot use ${output} as this machine's folder: ${messageOf(error)}`);
    }
    this.#tend();
    this.#timer = setInterval(() => this.#tend(), TOUCH.every);
  }

  remove(): void {
    clearInterval(this.#timer);
    rmSync(this.path, FORCE);
    try {
      rmdirSync(this.#parent);
    } catch {
      // Something else is in it.
    }
  }

  #tend(): void {
    try {
      utimesSync(this.path, new Date(), new Date());
      for (const name of readdirSync(this.#parent)) {
        const path = join(this.#parent, name);
        if (name.startsWith(this.#prefix) && statSync(path).mtimeMs < Date.now() - TOUCH.dead) rmSync(path, FORCE);
      }
    } catch {
      // Another joiner has just removed one.
    }
  }
}
