/**
 * What one format of archive does otherwise than another: how it encodes a sample. A sample is its content, which holds the
 * file, in a framing that describes the row. Only the framing names the archive, so content can be copied into another one.
 */
import type { Layout } from "../../model/layout.js";
import type { Result } from "../../model/result.js";
import type { Body } from "../body.js";
import type { Chunks } from "../hashing.js";
import type { WholeFile } from "../store.js";
import { TAR } from "./tar.js";
import { WARC } from "./warc.js";

/** What stands `before` and `after` a sample's content. `length` includes the content. */
export interface Framing {
  before: Buffer;
  after: Buffer;
  length: number;
}

/** The part of `Body` that a store needs. */
export type Content = Pick<Body, "size" | "file" | "chunks" | "discard">;

export interface ArchiveFormat {
  extension: string;
  contentType: string;
  /** What an archive starts and ends with. */
  head(name: string): Buffer;
  tail: Buffer;
  /** The length of every `before`. */
  contentOffset: number;
  /** It is a record of what servers sent, so mending keeps even the samples that no row needs any more. */
  keepsHistory: boolean;
  frame(result: Result, caption: string | undefined): Framing;
  /** Without these, the content is the file as it is, under a member's name. `encode` gives nothing if the request has ended. */
  encode?(file: WholeFile, result: Result): Promise<Content | undefined>;
  /** `bytes` is the file's length. Damaged content gives other bytes than the file had. */
  decode?(content: Chunks, bytes: number): Chunks;
}

export const FORMATS: Partial<Record<Layout, ArchiveFormat>> = { tar: TAR, warc: WARC };

/** For the name of an archive, or of its unfinished file. */
export const formatOf = (name: string): ArchiveFormat =>
  Object.values(FORMATS).find(({ extension }) => name.endsWith(extension)) as ArchiveFormat;
