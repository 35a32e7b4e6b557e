/**
 * A thread's pictures, and downloads keep to their pace. Ordinary ones are converted in this process, one at a time.
 * Those that may take long have a queue of their own, for a process that can be killed.
 */

import { readFileSync } from "node:fs";
import type { ImageSettings } from "../../src/model/images.js";
import { stringifyJson } from "../../src/model/json.js";
import { type Failed, failure } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";
import { mergedMeta } from "../../src/model/result.js";
import { missingPackage } from "../../src/runtime/optional.js";
import type { Body } from "../../src/store/body.js";
import type { Converted, convert, Job } from "./convert.js";
import { type Cost, isPredictable } from "./cost.js";
import { Decoder } from "./decoder.js";
import type { SharedMemory } from "./shared-memory.js";
import { Turns } from "./turns.js";

/** With this many pictures in a queue, only critical requests are sent. Costly ones wait on disk, so more of them may. */
const FULL = { ordinary: 17, costly: 256 };

/** A picture within these takes about a second at worst, which a stop can wait for. */
const ORDINARY: Cost = { work: 16_000_000, memory: 64 << 20 };
const LARGEST_ORDINARY_FILE = 8 << 20;

/** After a picture of more than this, its process is ended, so that all the memory is really free. */
const MOST_KEPT = 256 << 20;

const STOPPED = failure("worker_crashed", "the run has stopped");

export class Resizer {
  readonly #settings: ImageSettings;
  readonly #timeout: number;
  readonly #memory: SharedMemory;
  readonly #convert: typeof convert;
  readonly #decoder = new Decoder();
  readonly #ordinary = new Turns();
  readonly #costly = new Turns();
  /** The requests that wait for room in the queues. */
  readonly #unsent: (() => void)[] = [];
  #closed = false;

  private constructor(settings: ImageSettings, timeout: number, memory: SharedMemory, converter: typeof convert) {
    this.#settings = settings;
    this.#timeout = timeout;
    this.#memory = memory;
    this.#convert = converter;
  }

  static async load(settings: ImageSettings, timeout: number, memory: SharedMemory): Promise<Resizer> {
    try {
      return new Resizer(settings, timeout, memory, (await import("./convert.js")).convert);
    } catch (error) {
      throw missingPackage("--resize", "sharp", error);
    }
  }

  /** Calls `send` when there will be room for the request's picture. */
  admit({ critical }: Request, send: () => void): void {
    if (critical || (this.#hasRoom && this.#unsent.length === 0)) send();
    else this.#unsent.push(send);
  }

  async resize({ critical, options }: Request, body: Body): Promise<Converted | Failed> {
    const job = { boxes: options.boxes ?? [], settings: this.#settings };
    const picture = await this.#inTurn(this.#ordinary, critical, async () => {
      if (body.size > LARGEST_ORDINARY_FILE) return undefined;
      const input = body.bytes ?? readFileSync(body.toFile(undefined));
      return isPredictable(input) ? this.#convert({ ...job, input, limits: ORDINARY }) : undefined;
    });
    if (picture && !("cost" in picture)) return picture;
    if (this.#closed) return STOPPED;
    const input = body.toFile(undefined);
    return this.#inTurn(this.#costly, critical, () => this.#convertCostly({ ...job, input }));
  }

  /** Starts no more pictures, and ends a costly one at once. */
  close(): void {
    this.#closed = true;
    this.#decoder.kill();
  }

  get #hasRoom(): boolean {
    return this.#ordinary.size < FULL.ordinary && this.#costly.size < FULL.costly;
  }

  async #inTurn<Value>(
    turns: Turns,
    critical: boolean | undefined,
    task: () => Promise<Value>,
  ): Promise<Value | Failed> {
    try {
      return await turns.run<Value | Failed>(critical, async () => (this.#closed ? STOPPED : task()));
    } finally {
      // Two for one while the queue is short, since some requests bring no picture; all of them before it would stand idle.
      const room = this.#ordinary.size > 0 ? 2 : Infinity;
      if (this.#hasRoom && !this.#closed) for (const send of this.#unsent.splice(0, room)) send();
    }
  }

  async #convertCostly(job: Omit<Job, "limits">): Promise<Converted | Failed> {
    const within = (memory: number) =>
      this.#decoder.convert({ ...job, limits: { work: Infinity, memory }, timeout: this.#timeout });
    const picture = await within(ORDINARY.memory);
    if (!("cost" in picture)) return picture;
    const { memory } = picture.cost;
    return this.#memory.use(memory, async () => {
      if (this.#closed) return STOPPED;
      const converted = (await within(memory)) as Converted | Failed;
      if (memory > MOST_KEPT) this.#decoder.kill();
      return converted;
    });
  }
}

/** What a picture adds to its row, as JSON. A column of the list with one of these names is kept under another. */
export function columnsOf({ size, original }: Converted, sha256: string, { options }: Request): string {
  const own = mergedMeta(options.meta ?? null, null) ?? {};
  const added = {
    width: size.width,
    height: size.height,
    original_width: original.width,
    original_height: original.height,
    original_sha256: sha256,
  };
  const kept = Object.keys(added).flatMap((name) =>
    name in own && !(`list_${name}` in own) ? [[`list_${name}`, own[name]]] : [],
  );
  return stringifyJson({ ...added, ...Object.fromEntries(kept) });
}
