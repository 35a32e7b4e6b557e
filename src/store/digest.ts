import { createHash, type Hash, hash } from "node:crypto";
import { createReadStream } from "node:fs";
import type { Checksum } from "../pool/messages.js";

/** What file-type needs to tell most formats. */
export const HEAD_BYTES = 4100;

const NOTHING = Buffer.alloc(0);

/** What is learned of a file as its bytes go by: its size, its hashes and, if wanted, its first bytes. */
export class Digest {
  bytes = 0;
  head: Buffer = NOTHING;
  readonly #wantsHead: boolean;
  readonly #other: Hash | undefined;
  /** A file that comes in one chunk is hashed in one call, which is a good deal cheaper. */
  #sha256: Hash | string | undefined;
  #sums: { sha256: string; checksum: string } | undefined;

  constructor(wantsHead: boolean, checksum?: Checksum) {
    this.#wantsHead = wantsHead;
    if (checksum && checksum.algorithm !== "sha256") this.#other = createHash(checksum.algorithm);
  }

  static async ofFile(path: string, checksum?: Checksum): Promise<Digest> {
    const digest = new Digest(true, checksum);
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) digest.add(chunk as Buffer, false);
    return digest;
  }

  add(chunk: Buffer, isLast: boolean): void {
    if (this.#wantsHead && this.bytes < HEAD_BYTES)
      this.head = Buffer.concat([this.head, chunk.subarray(0, HEAD_BYTES)]);
    this.#sha256 ??= isLast ? hash("sha256", chunk) : createHash("sha256");
    if (typeof this.#sha256 !== "string") this.#sha256.update(chunk);
    this.#other?.update(chunk);
    this.bytes += chunk.length;
  }

  /** `checksum` is by the algorithm that was asked for. */
  finish(): { sha256: string; checksum: string } {
    if (!this.#sums) {
      const sha256 =
        typeof this.#sha256 === "string" ? this.#sha256 : (this.#sha256?.digest("hex") ?? hash("sha256", NOTHING));
      this.#sums = { sha256, checksum: this.#other?.digest("hex") ?? sha256 };
    }
    return this.#sums;
  }
}
