/** What the readers of all formats share. */
import type { Row } from "../model/row.js";
import type { ParsedOptions } from "../options.js";

export type RepeatableColumn = "urlColumn" | "nameColumn" | "checksumColumn";

/** The options that decide which rows a list gives. */
export type ReadingOptions = Partial<
  Pick<
    ParsedOptions,
    | "expand"
    | "first"
    | "sample"
    | "where"
    | "format"
    | "encoding"
    | "sheet"
    | "base"
    | "checksums"
    | "name"
    | Exclude<(typeof COLUMN_OPTIONS)[number], RepeatableColumn>
  >
> & { [Name in RepeatableColumn]?: string | string[] | undefined } & {
  /** The folder's caption column, for a list that has it. */
  keptCaptionColumn?: string | undefined;
  /** With `first`, a list's rows depend on the lists before it. This stands for all that were named together. */
  firstOf?: string;
};

export const COLUMN_OPTIONS = [
  "urlColumn",
  "nameColumn",
  "checksumColumn",
  "captionColumn",
  "idColumn",
  "blurColumn",
] as const;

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
  /** What `--name` can use, in a format whose columns are fixed. */
  fixedColumns?: string[];
  batches: AsyncIterable<Row[]>;
}
