import { createHash, type Hash } from "node:crypto";
import { createReadStream } from "node:fs";
import type { Checksum } from "../../src/pool/messages.js";

/** What file-type needs to tell most formats. */
export const HEAD_BYTES = 4100;

/** What is learned of a file as its bytes go by: its size, its first bytes and its hashes. */
export class Digest {
  bytes = 0;
  head: Buffer = Buffer.alloc(0);
  readonly #sha256 = createHash("sha256");
  readonly #other: Hash | undefined;

  constructor(checksum?: Checksum) {
    if (checksum && checksum.algorithm !== "sha256") this.#other = createHash(checksum.algorithm);
  }

  static async ofFile(path: string, checksum?: Checksum): Promise<Digest> {
    const digest = new Digest(checksum);
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) digest.add(chunk as Buffer);
    return digest;
  }

  add(chunk: Buffer): void {
    if (this.bytes < HEAD_BYTES) this.head = this.bytes === 0 ? chunk : Buffer.concat([this.head, chunk]);
    this.bytes += chunk.length;
    this.#sha256.update(chunk);
    this.#other?.update(chunk);
  }

  /** `checksum` is by the algorithm that was asked for. */
  finish(): { sha256: string; checksum: string } {
    const sha256 = this.#sha256.digest("hex");
    return { sha256, checksum: this.#other?.digest("hex") ?? sha256 };
  }
}
