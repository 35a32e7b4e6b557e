/** What a list is read into. */
import type { Problem } from "../model/errors.js";
import type { ParsedOptions } from "../options.js";
import type { Checksum } from "../pool/messages.js";

/** The options that decide which rows a list gives. */
export type ReadingOptions = Partial<
  Pick<ParsedOptions, "format" | "urlColumn" | "nameColumn" | "checksumColumn" | "captionColumn" | "idColumn" | "base">
>;

/** What a row may ask for beyond its URL. */
export interface RowOptions {
  /** The file's path under the output folder, as written. The frontier makes it safe. */
  name?: string;
  checksum?: Checksum;
  /** Lower-case names, and values that are fit to send. */
  headers?: [name: string, value: string][];
  /** Other absolute URLs of the same file, tried in turn. */
  mirrors?: string[];
  caption?: string;
}

export interface Row {
  /** As the list has it, trimmed. */
  url: string;
  /** The http, https or ftp URL, for its host and path; or why the row is invalid. */
  target: URL | Problem;
  /** The URL to fetch, in its normal form. An invalid row may have one too. */
  href?: string;
  /** The value of the id column. */
  id?: string;
  /** The other columns, as the text of a JSON object. */
  meta?: string;
  wishes?: RowOptions;
}

/** What a format's reader is told. */
export interface Context {
  /** The list's name in messages. */
  label: string;
  options: ReadingOptions;
  warn(text: string): void;
}

/** A list whose format and columns are known. Its rows have yet to be read. */
export interface Opened {
  description: string;
  hasColumns?: boolean;
  batches: AsyncIterable<Row[]>;
}
