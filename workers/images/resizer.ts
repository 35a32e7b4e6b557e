/** A thread's pictures are converted one at a time, so that a thread takes one core, and downloads keep to that pace. */

import type { ImageSettings } from "../../src/model/images.js";
import { stringifyJson } from "../../src/model/json.js";
import type { Failed } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";
import { mergedMeta } from "../../src/model/result.js";
import { missingPackage } from "../../src/runtime/optional.js";
import type { Body } from "../../src/store/body.js";
import type { Converted, convert } from "./convert.js";

/** With this many pictures waiting, only critical requests are sent. */
const FULL = 16;

export class Resizer {
  readonly #settings: ImageSettings;
  readonly #convert: typeof convert;
  /** Those that wait for their turn, and the requests that wait for room among them. */
  readonly #waiting: (() => void)[] = [];
  readonly #unsent: (() => void)[] = [];
  #busy = false;

  private constructor(settings: ImageSettings, converter: typeof convert) {
    this.#settings = settings;
    this.#convert = converter;
  }

  static async load(settings: ImageSettings): Promise<Resizer> {
    try {
      return new Resizer(settings, (await import("./convert.js")).convert);
    } catch (error) {
      throw missingPackage("--resize", "sharp", error);
    }
  }

  /** Calls `send` when there will be room for the request's picture. */
  admit({ critical }: Request, send: () => void): void {
    if (critical || (this.#waiting.length < FULL && this.#unsent.length === 0)) send();
    else this.#unsent.push(send);
  }

  async resize({ critical, options }: Request, body: Body): Promise<Converted | Failed> {
    if (this.#busy) await new Promise<void>((resolve) => this.#waiting[critical ? "unshift" : "push"](resolve));
    this.#busy = true;
    try {
      return await this.#convert(body.bytes ?? body.toFile(undefined), options.boxes ?? [], this.#settings);
    } finally {
      this.#next();
    }
  }

  #next(): void {
    const next = this.#waiting.shift();
    this.#busy = next !== undefined;
    next?.();
    // Two for one while the queue is short, since some requests bring no picture; all of them before it would stand idle.
    const room = this.#waiting.length < FULL ? 2 : 0;
    for (const send of this.#unsent.splice(0, next ? room : Infinity)) send();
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
