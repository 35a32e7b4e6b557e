/** The user's `--handler`, run so that it can cost only the row that it was called for. */

import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { messageOf, UsageError } from "../src/model/errors.js";
import type { FileHandler } from "../src/model/handler.js";
import { stringifyJson } from "../src/model/json.js";
import { type Failed, failure, type Reply } from "../src/model/outcome.js";
import type { Request } from "../src/model/request.js";
import { mergedMeta } from "../src/model/result.js";
import { now } from "../src/runtime/clock.js";
import { Condition } from "../src/runtime/condition.js";
import type { Body } from "../src/store/body.js";

/** Loading may take longer than a short `--timeout`, as for a large native library. */
const LEAST_LOADING_TIME = 30_000;

/** Calls at once on a thread. More would only queue inside the handler, with their time running. */
const MOST_AT_ONCE = 8;

/** Time is counted in steps, and a late step counts as `longest`: the process may have been stopped, as by Ctrl-Z. */
const STEP = { every: 50, longest: 250 };

export class Handler {
  readonly #running = new Set<number>();
  #isExclusive = false;
  readonly #finished = new Condition();

  private constructor(
    readonly call: FileHandler,
    readonly timeout: number,
    /** Tells the pool whose files are being handled, so that it knows whom to blame if the thread dies. */
    readonly announce: (requests: number[]) => void,
  ) {}

  static async load(url: string, timeout: number, announce: (requests: number[]) => void): Promise<Handler> {
    const name = `--handler ${fileURLToPath(url)}`;
    const loading = import(url) as Promise<{ default?: unknown }>;
    const module = await within(Math.max(timeout, LEAST_LOADING_TIME), loading).catch((error: unknown) => {
      throw new UsageError(`${name} does not load: ${messageOf(error)}`);
    });
    if (typeof module.default !== "function")
      throw new UsageError(`${name} must have a function as its default export`);
    return new Handler(module.default as FileHandler, timeout, announce);
  }

  /** Gives what the handler adds to the row, as JSON, on top of what was added `before`. It may have changed the body. */
  async run(
    { id, url, options }: Request,
    body: Body,
    { contentType, lastModified }: Reply,
    before: string | undefined,
  ): Promise<{ meta?: string | undefined } | Failed> {
    const file = body.toFile(lastModified);
    while (this.#isExclusive || this.#running.size >= (options.exclusive ? 1 : MOST_AT_ONCE)) {
      await this.#finished.wait();
    }
    this.#isExclusive = options.exclusive ?? false;
    this.announce([...this.#running.add(id)]);
    try {
      const meta = mergedMeta(options.meta ?? null, before ?? null) ?? {};
      const given = { file, url: options.source ?? url, contentType: contentType ?? null, meta };
      const added: unknown = (await within(this.timeout, Promise.resolve(this.call(given))))?.meta;
      if (!existsSync(file)) return failure("handler_failed", "the handler removed the file");
      body.changed(statSync(file).size);
      if (added === undefined || added === null) return { meta: before };
      const json = stringifyJson(added);
      if (!json?.startsWith("{")) throw new Error("the meta that it returned is not an object");
      return { meta: before ? stringifyJson(mergedMeta(before, json)) : json };
    } catch (error) {
      return failure("handler_failed", `the handler failed: ${messageOf(error).slice(0, 1000)}`);
    } finally {
      this.#running.delete(id);
      this.announce([...this.#running]);
      this.#isExclusive = false;
      this.#finished.notify();
    }
  }
}

function within<Value>(limit: number, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    let left = limit;
    let steppedAt = now();
    const timer = setInterval(() => {
      left -= Math.min(now() - steppedAt, STEP.longest);
      steppedAt = now();
      if (left > 0) return;
      clearInterval(timer);
      reject(new Error(`it took longer than ${limit / 1000}s (--timeout)`));
    }, STEP.every);
    work.then(resolve, reject).finally(() => clearInterval(timer));
  });
}
