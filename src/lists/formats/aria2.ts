/** aria2's input file: a line of mirrors, tab apart, and under it indented `name=value` options. */

import type { Row } from "../../model/row.js";
import { badRow, makeRow } from "../entries.js";
import { type LineBatch, MAX_RECORD, tooLong } from "../lines.js";
import type { Context, Opened } from "../row.js";

export const ARIA2_OPTION = /^[ \t]+([a-z][a-z\d-]*)[ \t]*=(.*)$/s;

interface Entry {
  line: number;
  size: number;
  urls: string[];
  headers: [name: string, value: string][];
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
        entry = { line, size: 0, urls: urls.filter(Boolean), headers: [], options: {} };
      } else if (!entry) rows.push(badRow(`${name}=`, "an option stands before any URL", context, line));
      else if (name === "out" || name === "dir" || name === "checksum") entry.options[name] = value;
      else if (name === "header") {
        const [, key = "", field = ""] = /^([^:]*):(.*)$/s.exec(value) ?? [];
        entry.headers.push([key, field]);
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

function rowOf({ line, urls, headers, options }: Entry, context: Context): Row {
  const [url = "", ...mirrors] = urls;
  const { out = "", dir, checksum } = options;
  const name = dir ? `${dir}/${out}` : out;
  return makeRow({ url, mirrors, headers: joinedHeaders(headers), checksum, name }, context, line);
}

/** The values of a repeated header go in one field, which means the same in HTTP. */
export function joinedHeaders(headers: Entry["headers"]): Record<string, string> {
  const fields = new Map<string, string>();
  for (const [written, value] of headers) {
    const name = written.trim().toLowerCase();
    const earlier = fields.has(name) ? fields.get(name) + (name === "cookie" ? "; " : ", ") : "";
    fields.set(name, earlier + value.trim());
  }
  return Object.fromEntries(fields);
}
