/** Bytes to rows. Nothing here prints, and a format's library is loaded only when a list needs it. */
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { stringifyJson } from "../json.js";
import type { ReadingOptions, Row } from "./row.js";
import type { Source } from "./sources.js";
import { locate } from "./urls.js";

export { findSources, type Source } from "./sources.js";

export interface Listener {
  /** The one line that says what was detected. */
  note(text: string): void;
  warn(text: string): void;
}

export interface RowRequest {
  url: string;
  name?: string;
  checksum?: string;
  headers?: Record<string, string>;
  id?: string;
  caption?: string;
  meta?: Record<string, unknown>;
}

export async function* readList(
  source: Source,
  options: ReadingOptions,
  _listener: Listener,
  stdin: () => AsyncIterable<Uint8Array>,
): AsyncGenerator<Row[]> {
  if (source.kind === "url") return yield [toRow(source.url, options)];
  const input = source.kind === "stdin" ? Readable.from(stdin()) : createReadStream(source.path);
  try {
    for await (const line of createInterface({ input })) {
      if (line.trim() && !line.startsWith("#")) yield [toRow(line, options)];
    }
  } finally {
    input.destroy();
  }
}

export async function checkSources(sources: Source[], options: ReadingOptions): Promise<void> {
  for (const source of sources) {
    if (source.kind !== "file" || !source.regular) continue;
    const rows = readList(source, options, { note() {}, warn() {} }, () => Readable.from([]));
    await rows.next();
    await rows.return(undefined);
  }
}

export function toRow(request: string | RowRequest, options: ReadingOptions): Row {
  const { url, meta }: RowRequest = typeof request === "string" ? { url: request } : request;
  return { url: url.trim(), target: locate(url.trim(), options.base), ...(meta && { meta: stringifyJson(meta) }) };
}
