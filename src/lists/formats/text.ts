/** One URL a line. */

import type { Row } from "../../model/row.js";
import { makeRow } from "../entries.js";
import type { LineBatch } from "../lines.js";
import type { Context, Opened } from "../row.js";

const BEFORE_ANOTHER_URL = /(?<=\S)\s+(?=["'<“]?[a-z][a-z\d+.-]{0,30}:\/\/)/i;
const STARTS_WITH_URL = /^["'<“]?[a-z][a-z\d+.-]{0,30}:\/\//i;

export function openText(lines: AsyncIterable<LineBatch>, context: Context): Opened {
  return { description: "text, one URL a line", batches: batchesOf(lines, context) };
}

async function* batchesOf(batches: AsyncIterable<LineBatch>, context: Context): AsyncGenerator<Row[]> {
  for await (const { first, lines } of batches) {
    const rows: Row[] = [];
    lines.forEach((written, index) => {
      const line = written.trim();
      if (line === "" || line.startsWith("#")) return;
      const mayBeSeveral = line.includes("://", 9) && STARTS_WITH_URL.test(line);
      for (const entry of mayBeSeveral ? line.split(BEFORE_ANOTHER_URL) : [line])
        rows.push(makeRow(entry, context, first + index));
    });
    yield rows;
  }
}
