/**
 * What one format of archive does otherwise than another: how it encodes a sample. A sample is its content, which holds the
 * file, in a framing that describes the row. Only the framing names the archive, so content can be copied into another one.
 */
import type { Result } from "../../model/result.js";
import { TAR } from "./tar.js";

/** What stands `before` and `after` a sample's content. `length` includes the content. */
export interface Framing {
  before: Buffer;
  after: Buffer;
  length: number;
}

export interface ArchiveFormat {
  extension: string;
  contentType: string;
  /** What an archive starts and ends with. */
  head(name: string): Buffer;
  tail: Buffer;
  /** The length of every `before`. */
  contentOffset: number;
  frame(result: Result, caption: string | undefined): Framing;
}

/** By the name of their layout. */
export const FORMATS: Record<string, ArchiveFormat> = { tar: TAR };

/** For the name of an archive, or of its unfinished file. */
export const formatOf = (name: string): ArchiveFormat =>
  Object.values(FORMATS).find(({ extension }) => name.endsWith(extension)) as ArchiveFormat;
