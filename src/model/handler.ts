/** What a `--handler` module is given, and what it may give back. */
export interface HandledFile {
  /** The finished temporary file. The handler may rewrite it. */
  file: string;
  url: string;
  contentType: string | null;
  /** The row's other columns. */
  meta: Record<string, unknown>;
}

/** Its `meta` is merged into the row's. */
// biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return anything
type Additions = { meta?: Record<string, unknown> } | void;

export type FileHandler = (file: HandledFile) => Additions | Promise<Additions>;
