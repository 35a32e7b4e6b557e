/** `repack --upload`. An archive leaves the disk as soon as it is whole, and a small file notes that it is in the bucket. */
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE } from "../../model/places.js";
import { writeText } from "../../store/archives/sidecars.js";
import { type BucketPool, bucketPool } from "../../store/upload/bucket-pool.js";
import type { Destination, Outgoing } from "../../store/upload/destination.js";

export class RepackUploads {
  readonly #output: string;
  readonly #url: string;
  readonly #pool: BucketPool;
  #to: Destination | undefined;

  constructor(output: string, url: string, threads: number) {
    this.#output = output;
    this.#url = url;
    this.#pool = bucketPool(threads);
  }

  /** The objects have the repack's id, so that it can replace its own after a stop. */
  async open(): Promise<void> {
    const [output, url] = [this.#output, this.#url];
    const path = join(output, STATE, "id");
    const obeys = await this.#pool.run("probe", url, { atStart: existsSync(path) ? "own" : "new" });
    if (!existsSync(path)) writeText({ path, temporary: `${path}.new` }, randomUUID());
    this.#to = { output, url, owner: readFileSync(path, "utf8"), obeys };
    await this.#pool.run("abortUnfinished", output);
  }

  has(name: string): boolean {
    return existsSync(this.#noteOf(name));
  }

  async move(name: string, files: Outgoing[]): Promise<void> {
    await this.#pool.run("move", this.#to as Destination, files);
    writeFileSync(this.#noteOf(name), "");
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #noteOf(name: string): string {
    return join(this.#output, STATE, `${name}.uploaded`);
  }
}
