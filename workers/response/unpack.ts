/** From a body as it was sent to the file that its URL names. */
import { isSystemError } from "../../src/model/errors.js";
import { type Failed, failure } from "../../src/model/outcome.js";
import type { Checksum } from "../../src/model/row.js";
import { Body } from "../../src/store/body.js";
import type { TempFiles } from "../../src/store/temp-files.js";
import { type Coding, unpack, unpackingFailure } from "./codings.js";

/** A body that unpacks to more than both of these is a bomb. */
const BOMB = { ratio: 200, bytes: 256 << 20 };

export interface Unpacking {
  codings: Coding[];
  checksum: Checksum | undefined;
  /** One of its names calls it `.gz`. */
  isPackedFile: boolean;
  maxSize: number;
  mayGoOn(): boolean;
}

export const tooLarge = (maxSize: number): Failed =>
  failure("too_large", `the file has over ${maxSize} bytes (--max-size)`);

const isGzip = (head: Buffer): boolean => head[0] === 0x1f && head[1] === 0x8b;

/**
 * Undoes the codings one by one, until the bytes are what the list's checksum or the file's name stands for. The caller
 * discards `sent`, and the body that it gets.
 */
export async function unpackBody(sent: Body, temp: TempFiles, how: Unpacking): Promise<Body | Failed> {
  const { codings, checksum, isPackedFile, maxSize } = how;
  const isListed = async (body: Body): Promise<boolean> => !!checksum && (await body.sums()).checksum === checksum.hex;
  const unused = new Set<Body>();
  let outer = sent;
  try {
    for (const coding of codings) {
      if (outer.size === 0 || (!coding.transfer && (await isListed(outer)))) break;
      // Only what is inside tells whether this gzip is the file's own.
      const mayBeOwn = isPackedFile && coding === codings.at(-1) && coding.name === "gzip" && !coding.transfer;
      const inner = new Body(temp, { algorithm: checksum?.algorithm });
      unused.add(inner);
      let [isOwn, refusal]: [boolean, Failed?] = [mayBeOwn];
      try {
        for await (const chunk of unpack(coding.name, outer.head(), outer.chunks())) {
          const isAtStart = inner.size < 2;
          inner.write(chunk);
          if (isAtStart) isOwn = mayBeOwn && !isGzip(inner.head());
          if (inner.size > maxSize) refusal = tooLarge(maxSize);
          if (inner.size > BOMB.bytes && inner.size > sent.size * BOMB.ratio) {
            refusal = failure("too_large", `the body unpacks to over ${BOMB.ratio} times its size`);
          }
          if (refusal || !how.mayGoOn() || (isOwn && inner.size >= 2 && !checksum)) break;
        }
      } catch (error) {
        if (isSystemError(error)) throw error;
        return unpackingFailure(coding.name, error);
      }
      if (isOwn && (refusal || !(await isListed(inner)))) break;
      if (refusal) return refusal;
      outer = inner;
    }
    unused.delete(outer);
    return outer;
  } finally {
    for (const body of unused) body.discard();
  }
}
