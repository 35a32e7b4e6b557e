/** A row: one entry of a list. Rows with the same URL, name, checksum, headers and boxes share a fetch. */

import type { Problem } from "./errors.js";
import type { Box } from "./images.js";

export interface Checksum {
  algorithm: "md5" | "sha1" | "sha256" | "sha512";
  hex: string;
}

/** What a row may ask for beyond its URL. */
export interface RowOptions {
  /** The file's path under the output folder, as written. The frontier makes it safe. */
  name?: string;
  /** The name comes from `--name`, and still has a placeholder for the row's number or the file's extension. Folders store this key. */
  blanks?: true;
  checksum?: Checksum;
  /** The checksum comes from `--checksums`, and so is no part of what identifies the row. */
  attached?: true;
  /** Lower-case names, and values that are fit to send. */
  headers?: [name: string, value: string][];
  /** Other absolute URLs of the same file, tried in turn. */
  mirrors?: string[];
  caption?: string;
  /** To be blurred. */
  boxes?: Box[];
}

export interface Row {
  /** As the list has it, trimmed. */
  url: string;
  /** The http, https, ftp or ftps URL, for its host and path; or why the row is invalid. */
  target: URL | Problem;
  /** The URL to fetch, in its normal form. An invalid row may have one too. */
  href?: string;
  /** The value of the id column. */
  key?: string;
  /** In a list with several URL columns: its own, and the key that it would have if that were the only one. */
  inColumn?: { column: string; key: string };
  /** The other columns, as the text of a JSON object. */
  meta?: string;
  options?: RowOptions;
  /** Its values for the columns that `--where` names. */
  cells?: unknown[];
}
