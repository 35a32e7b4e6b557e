/**
 * Undoes gzip (RFC 1952) one member at a time, and ignores what follows the last, as browsers and curl do: caches and PHP
 * scripts append text. Node's own gunzip fails there, and drops the output that it had not yet passed on.
 */
import { crc32, createInflateRaw, type InflateRaw } from "node:zlib";

const FLAGS = { headerCrc: 2, extra: 4, name: 8, comment: 16 };
const START = Buffer.from([0x1f, 0x8b, 8]);
const NOTHING: Buffer = Buffer.alloc(0);

class Input {
  /** What has been read and not yet used. */
  rest = NOTHING;

  constructor(readonly chunks: AsyncIterator<Buffer> | Iterator<Buffer>) {}

  /** Returns whether `rest` has come to this length. */
  async fill(length: number): Promise<boolean> {
    while (this.rest.length < length) {
      const { done, value } = await this.chunks.next();
      if (done) return false;
      this.rest = this.rest.length > 0 ? Buffer.concat([this.rest, value]) : value;
    }
    return true;
  }

  async take(length: number): Promise<Buffer> {
    if (!(await this.fill(length))) throw new Error("unexpected EOF");
    const taken = this.rest.subarray(0, length);
    this.rest = this.rest.subarray(length);
    return taken;
  }

  async skipPastZero(): Promise<void> {
    while (!this.rest.includes(0)) {
      this.rest = NOTHING;
      if (!(await this.fill(1))) break;
    }
    await this.take(this.rest.indexOf(0) + 1 || 1);
  }
}

export async function* gunzip(packed: AsyncIterable<Buffer> | Buffer[], chunkSize: number): AsyncGenerator<Buffer> {
  const input = new Input(Array.isArray(packed) ? packed.values() : packed[Symbol.asyncIterator]());
  try {
    do {
      await skipHeader(input);
      yield* inflateMember(input, chunkSize);
      await input.fill(2);
    } while (input.rest[0] === START[0] && (input.rest[1] ?? START[1]) === START[1]);
  } finally {
    await input.chunks.return?.();
  }
}

async function skipHeader(input: Input): Promise<void> {
  if (!(await input.take(START.length)).equals(START)) throw new Error("incorrect header check");
  const flags = (await input.take(7)).readUInt8();
  if (flags & FLAGS.extra) await input.take((await input.take(2)).readUInt16LE());
  if (flags & FLAGS.name) await input.skipPastZero();
  if (flags & FLAGS.comment) await input.skipPastZero();
  if (flags & FLAGS.headerCrc) await input.take(2);
}

async function* inflateMember(input: Input, chunkSize: number): AsyncGenerator<Buffer> {
  const inflater = createInflateRaw({ chunkSize });
  const feeding = feed(inflater, input).catch((error: Error) => inflater.destroy(error));
  let [crc, size] = [0, 0];
  for await (const chunk of inflater as AsyncIterable<Buffer>) {
    crc = crc32(chunk, crc);
    size += chunk.length;
    yield chunk;
  }
  await feeding;
  const trailer = await input.take(8);
  if (trailer.readUInt32LE(0) !== crc || trailer.readUInt32LE(4) !== size % 2 ** 32)
    throw new Error("incorrect data check");
  // The reader gets a chance to stop, even in a long run of empty members.
  if (size === 0) yield NOTHING;
}

/** Until the inflater leaves bytes unused, which it does at the member's end. */
async function feed(inflater: InflateRaw, input: Input): Promise<void> {
  while (input.rest.length === 0 || inflater.bytesWritten === 0) {
    if (inflater.destroyed || !(await input.fill(1))) break;
    const before = inflater.bytesWritten;
    await new Promise((resolve) => inflater.write(input.rest, resolve));
    input.rest = input.rest.subarray(inflater.bytesWritten - before);
  }
  inflater.end();
}
