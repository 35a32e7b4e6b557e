/** Reads the certificate of an issuer that a server has left out. */
import { failure, type Outcome } from "../../src/model/outcome.js";
import type { Head } from "../transports/transport.js";
import type { BodyReader, ReaderOwner } from "./reader.js";

const MAX_BYTES = 64 * 1024;

export class CertificateReader implements BodyReader {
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
    if (this.size > MAX_BYTES) this.owner.end(failure("too_large", "it is too large for a certificate"));
  }

  async finish(): Promise<Outcome> {
    return { kind: "certificate", ...this.head.reply, base64: Buffer.concat(this.#chunks).toString("base64") };
  }

  close(): void {}
}
