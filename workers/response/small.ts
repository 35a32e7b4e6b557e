/** Reads a small body into memory, such as a robots.txt or a certificate. */

import type { Outcome } from "../../src/model/outcome.js";
import type { Head } from "../transports/transport.js";
import { unpack, unpackingFailure } from "./codings.js";
import type { BodyReader, ReaderOwner } from "./reader.js";

/** RFC 9309 asks for at least 500 KiB of a robots.txt. What comes after is ignored. */
const MAX_BYTES = 512 * 1024;

export class SmallBodyReader implements BodyReader {
  size = 0;
  readonly total = 0;
  readonly #chunks: Buffer[] = [];

  constructor(
    readonly owner: ReaderOwner,
    readonly head: Head,
  ) {}

  open(): void {}

  write(chunk: Buffer): void {
    this.#chunks.push(Buffer.from(chunk));
    this.size += chunk.length;
    if (this.size > MAX_BYTES) this.owner.complete();
  }

  async finish(): Promise<Outcome> {
    let bytes = Buffer.concat(this.#chunks);
    let isCut = bytes.length > MAX_BYTES;
    for (const { name } of bytes.length > 0 ? this.head.codings : []) {
      const packed = bytes;
      bytes = Buffer.alloc(0);
      try {
        for await (const chunk of unpack(name, packed, [packed])) {
          bytes = Buffer.concat([bytes, chunk]);
          if (bytes.length > MAX_BYTES) break;
        }
      } catch (error) {
        if (!isCut) return unpackingFailure(name, error);
      }
      isCut ||= bytes.length > MAX_BYTES;
    }
    return { kind: "body", ...this.head.reply, text: bytes.toString("latin1", 0, MAX_BYTES), isCut };
  }

  close(): void {}
}
