/** Undoes a Content-Encoding, in bounded memory. Without one, the bytes pass straight through. */
import type { Transform } from "node:stream";
import zlib from "node:zlib";
import type { Task } from "../../src/pool/messages.js";
import { extensionOf } from "../../src/urls.js";
import type { Attempt } from "../attempt.js";

/** A body that unpacks to more than both of these is a bomb. */
const BOMB = { ratio: 200, bytes: 256 << 20 };

const MAX_CODINGS = 4;
const CHUNKS = { chunkSize: 64 * 1024 };

/** The codings to undo, the outermost first. Browsers ignore names that they do not know, such as `UTF-8`. */
export function codingsOf(fields: string[] | undefined, task: Task): string[] {
  if (!fields) return [];
  const names = fields.flatMap((field) => field.toLowerCase().split(",")).map((name) => name.trim().replace(/^x-/, ""));
  const codings = names.filter((name) => /^(gzip|deflate|br|zstd)$/.test(name));
  const isPackedFile = [task.source ?? task.url, task.path ?? ""].some((name) => /^t?gz$/.test(extensionOf(name)));
  if (isPackedFile && codings[0] === "gzip") codings.shift();
  return codings.reverse().slice(0, MAX_CODINGS);
}

function unpacker(coding: string, first: Buffer): Transform | undefined {
  if (coding === "gzip") return zlib.createGunzip(CHUNKS);
  if (coding === "br") return zlib.createBrotliDecompress(CHUNKS);
  if (coding === "zstd") return (zlib as { createZstdDecompress?: () => Transform }).createZstdDecompress?.();
  // Many servers send "deflate" without the zlib wrapper that the standard asks for.
  const wrapped = ((first[0] as number) & 0x0f) === 8 && (first.length < 2 || first.readUInt16BE(0) % 31 === 0);
  return wrapped ? zlib.createInflate(CHUNKS) : zlib.createInflateRaw(CHUNKS);
}

export class Decoder {
  readonly #attempt: Attempt;
  readonly #codings: string[];
  readonly #deliver: (chunk: Buffer) => void;
  /** Made at the first byte, since an empty body is an empty file whatever its coding. */
  #stages: Transform[] = [];
  #packed = 0;
  #unpacked = 0;
  #release: (() => void) | undefined;
  #done: (() => void) | undefined;
  #drained = false;

  constructor(attempt: Attempt, codings: string[], deliver: (chunk: Buffer) => void) {
    this.#attempt = attempt;
    this.#codings = codings;
    this.#deliver = deliver;
  }

  write(chunk: Buffer): void {
    if (this.#codings.length === 0) return this.#deliver(chunk);
    if (this.#packed === 0) this.#begin(chunk);
    this.#packed += chunk.length;
    if (!this.#drained && this.#stages[0]?.write(Buffer.from(chunk)) === false) this.#release ??= this.#attempt.hold();
  }

  end(done: () => void): void {
    if (this.#stages.length === 0 || this.#drained) return done();
    this.#done = done;
    this.#stages[0]?.end();
  }

  close(): void {
    for (const stage of this.#stages) stage.destroy();
  }

  #begin(first: Buffer): void {
    const attempt = this.#attempt;
    const stages = this.#codings.map((coding) => unpacker(coding, first));
    if (stages.includes(undefined))
      return attempt.fail("bad_response", "the body is packed with zstd, which needs Node 24");
    this.#stages = stages as Transform[];
    for (const stage of this.#stages) {
      stage.on("error", (error: NodeJS.ErrnoException) => {
        if (error.code === "Z_BUF_ERROR") attempt.fail("truncated", "the packed body ends too early");
        else
          attempt.fail("bad_response", `the body cannot be unpacked as ${this.#codings.join(", ")}: ${error.message}`);
      });
    }
    const last = this.#stages.reduce((from, to) => from.pipe(to));
    this.#stages[0]?.on("drain", () => this.#goOn());
    last.on("data", (chunk: Buffer) => this.#take(chunk));
    last.on("end", () => {
      this.#drained = true;
      this.#goOn();
      this.#done?.();
    });
  }

  #goOn(): void {
    const release = this.#release;
    this.#release = undefined;
    release?.();
  }

  #take(chunk: Buffer): void {
    this.#unpacked += chunk.length;
    if (this.#unpacked > BOMB.bytes && this.#unpacked > this.#packed * BOMB.ratio) {
      this.#attempt.fail("too_large", `the body unpacks to over ${BOMB.ratio} times its size`);
    }
    if (this.#attempt.ended) this.close();
    else this.#deliver(chunk);
  }
}
