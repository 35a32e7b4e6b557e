/** aria2's input file: a line of mirrors, tab apart, and under it indented `name=value` options. */

import type { Row } from "../../model/row.js";
import { badRow, makeRow } from "../entries.js";
import { type LineBatch, MAX_RECORD, tooLong } from "../lines.js";
import type { Context, Opened } from "../row.js";

export const ARIA2_OPTION = /^[ \t]+([a-z][a-z\d-]*)=(.*)$/s;

interface Entry {
  line: number;
  size: number;
  urls: string[];
  headers: Record<string, string>;
  options: { out?: string; dir?: string; checksum?: string };
}

export function openAria2(lines: AsyncIterable<LineBatch>, context: Context): Opened {
  return { description: "aria2 input file", batches: batchesOf(lines, context) };
}

async function* batchesOf(batches: AsyncIterable<LineBatch>, context: Context): AsyncGenerator<Row[]> {
  const ignored = new Set<string>();
  let entry: Entry | undefined;
  for await (const { first, lines } of batches) {
    const rows: Row[] = [];
    for (const [index, text] of lines.entries()) {
      const line = first + index;
      const [, name, given = ""] = ARIA2_OPTION.exec(text) ?? [];
      const value = given.trim();
      if (/^\s*(#|$)/.test(text)) continue;
      if (!name) {
        if (entry) rows.push(rowOf(entry, context));
        const urls = text.split("\t").map((url) => url.trim());
        entry = { line, size: 0, urls: urls.filter(Boolean), headers: {}, options: {} };
      } else if (!entry) rows.push(badRow(`${name}=`, "an option stands before any URL", context, line));
      else if (name === "out" || name === "dir" || name === "checksum") entry.options[name] = value;
      else if (name === "header") {
        const [, key = "", field = ""] = /^([^:]*):(.*)$/s.exec(value) ?? [];
        entry.headers[key] = field;
        entry.size += value.length;
        if (entry.size > MAX_RECORD) throw tooLong(context.label, entry.line, "entry");
      } else if (!ignored.has(name) && ignored.size < 100) {
        ignored.add(name);
        context.warn(`${context.label}, line ${line}: the aria2 option "${name.slice(0, 60)}" is ignored`);
      }
    }
    yield rows;
  }
  if (entry) yield [rowOf(entry, context)];
}

function rowOf(
  { line, urls: [url = "", ...mirrors], headers, options: { out = "", dir, checksum } }: Entry,
  context: Context,
): Row {
  return makeRow({ url, mirrors, headers, checksum, name: dir ? `${dir}/${out}` : out }, context, line);
}
