/** One URL a line. */

import type { Row } from "../../model/row.js";
import { makeRow } from "../entries.js";
import { type LineBatch, withoutNote } from "../lines.js";
import type { Context, Opened } from "../row.js";

const BEFORE_ANOTHER_URL = /(?<=\S)\s+(?=["'<“]?[a-z][a-z\d+.-]{0,30}:\/\/)/i;
const STARTS_WITH_URL = /^["'<“]?[a-z][a-z\d+.-]{0,30}:\/\//i;

export function openText(lines: AsyncIterable<LineBatch>, context: Context): Opened {
  return { description: "text, one URL a line", batches: batchesOf(lines, context) };
}

/** `line` is trimmed, and no comment. */
export function rowsOfLine(line: string, number: number, context: Context): Row[] {
  const bare = withoutNote(line);
  const entries = bare.includes("://", 9) && STARTS_WITH_URL.test(bare) ? bare.split(BEFORE_ANOTHER_URL) : [bare];
  return entries.map((entry, place) => makeRow(entry, context, number, { n: place + 1 }));
}

async function* batchesOf(batches: AsyncIterable<LineBatch>, context: Context): AsyncGenerator<Row[]> {
  for await (const { first, lines } of batches) {
    const rows: Row[] = [];
    lines.forEach((written, index) => {
      const line = written.trim();
      if (line === "" || line.startsWith("#")) return;
      for (const row of rowsOfLine(line, first + index, context)) rows.push(row);
    });
    yield rows;
  }
}
