import { UsageError } from "../model/errors.js";

export const MAX_RECORD = 16 << 20;

export function tooLong(label: string, line: number, what = "line"): UsageError {
  return new UsageError(
    `${label}, line ${line}: the ${what} is longer than 16 MiB. Is this a list, and --format right?`,
  );
}

const QUOTED_START = /^\s*("[^"]*"|'[^']*'|<[^>]*>|“[^”]*”)/;

/** A `#` after a space starts a note, unless it is inside the quotes that the line starts with. */
export function withoutNote(line: string): string {
  if (!line.includes("#") || line.trimStart().startsWith("#")) return line;
  const from = QUOTED_START.exec(line)?.[0].length ?? 0;
  const at = line.slice(from).search(/\s#/);
  return at < 0 ? line : line.slice(0, from + at).trimEnd();
}

export interface LineBatch {
  /** The number of the first, from 1. */
  first: number;
  lines: string[];
  /** What ends each of them, where that is not always LF. */
  ends?: string[];
}

/** Splits at LF, CRLF or CR. A line is given as soon as its end has come. */
export async function* linesOf(texts: AsyncIterable<string>, label: string): AsyncGenerator<LineBatch> {
  let first = 1;
  let rest = "";
  let restBytes = 0;
  let afterReturn = false;
  for await (const chunk of texts) {
    if (chunk === "") continue;
    const text: string = afterReturn && chunk.startsWith("\n") ? chunk.slice(1) : chunk;
    const ends = text.includes("\r") ? (text.match(/\r\n?|\n/g) as string[]) : undefined;
    const lines = text.split(ends ? /\r\n?|\n/ : "\n");
    afterReturn = text.endsWith("\r");
    // Taken for the first half of a CRLF, if that is how the other lines end.
    if (ends && afterReturn && ends.includes("\r\n")) ends[ends.length - 1] = "\r\n";
    restBytes += Buffer.byteLength(lines[0] as string);
    if (restBytes > MAX_RECORD) throw tooLong(label, first);
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    if (lines.length === 0) continue;
    restBytes = Buffer.byteLength(rest);
    yield { first, lines, ...(ends && { ends }) };
    first += lines.length;
  }
  if (rest) yield { first, lines: [rest] };
}

/** The texts in pieces that each lie within one line, for parsers that do not count lines. */
export function* piecesOf(text: string, position: { line: number }): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf("\n", start) + 1;
    yield text.slice(start, end || undefined);
    if (end === 0) return;
    position.line++;
    start = end;
  }
}
