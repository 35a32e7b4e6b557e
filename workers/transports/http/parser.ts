/** What the HTTP transport needs of a library that writes requests and parses answers. There are two. */

import type { OnReadOpts, Socket } from "node:net";

/** By lower-case name. Values are latin1. */
export type Fields = Map<string, string[]>;

/** Browsers take 256 KiB. */
export const MAX_HEADER_BYTES = 320 * 1024;

export interface ParserListener {
  /** The request is written only if this says so. */
  mayWrite(): boolean;
  written(): void;
  /** Not for a 1xx. */
  head(status: number, fields: Fields): void;
  /** The chunk is only borrowed. */
  data(chunk: Buffer): void;
  complete(): void;
  /** With `malformed`, the lenient parser might read what this one would not. */
  broken(error: Error, malformed: boolean): void;
}

export interface Parser {
  /** The socket must be opened with this. */
  readonly onread?: OnReadOpts | undefined;
  readonly keepsAlive: boolean;
  get(socket: Socket, target: string, headers: Record<string, string>, listener: ParserListener): void;
  pause(): void;
  resume(): void;
  close(): void;
}
