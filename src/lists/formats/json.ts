/** JSON Lines, and one JSON array. Each item is a URL, an object, or an array of cells. */

import { messageOf, UsageError } from "../../model/errors.js";
import { parseJson, parseNumber, sizeOf } from "../../model/json.js";
import type { Row } from "../../model/row.js";
import { quoted } from "../../runtime/units.js";
import { Columns, type Fields } from "../columns.js";
import { badRow, makeRow } from "../entries.js";
import { type LineBatch, linesOf, MAX_RECORD, piecesOf, tooLong } from "../lines.js";
import { Lookahead } from "../lookahead.js";
import type { Context, Opened } from "../row.js";

/** A line that is not JSON has its `text` and no value. */
interface Item {
  line: number;
  value?: unknown;
  text?: string;
}

/** How much of a list is looked at to find its columns. */
const SAMPLE = { items: 200, bytes: 16 << 20 };

/** How a line starts that people put around JSON: a comment, or Markdown's fence. */
export const COMMENT = /#|\/\/ |```/;

export function openJsonLines(texts: AsyncIterable<string>, context: Context): Promise<Opened> {
  return openItems(itemsOfLines(linesOf(texts, context.label)), "JSON Lines", context);
}

export function openJsonArray(texts: AsyncIterable<string>, context: Context): Promise<Opened> {
  return openItems(itemsOfArray(texts, context.label), "JSON array", context);
}

function fieldsOf(value: unknown): Fields | undefined {
  if (Array.isArray(value)) return Object.fromEntries(value.map((cell, index) => [index + 1, cell]));
  return typeof value === "object" && value ? (value as Fields) : undefined;
}

async function openItems(source: AsyncIterable<Item[]>, format: string, context: Context): Promise<Opened> {
  const items = new Lookahead(source);
  const found = { batches: 0, items: 0, bytes: 0 };
  const isPlenty = (batches: Item[][]): boolean => {
    for (const batch of batches.slice(found.batches)) {
      found.batches++;
      found.items += batch.length;
      found.bytes += sizeOf(batch);
    }
    return found.items >= SAMPLE.items || found.bytes >= SAMPLE.bytes;
  };
  const seen = await items.look(isPlenty, () => found.items > 0);
  const values = seen
    .flat()
    .slice(0, SAMPLE.items)
    .map(({ value }) => value);
  const sample = values.map(fieldsOf).filter((fields) => fields !== undefined);
  const names = [...new Set(sample.flatMap((fields) => Object.keys(fields)))];
  const hasColumns = sample.length > 0 && sample.length >= values.filter((value) => typeof value === "string").length;
  const columns = hasColumns ? new Columns(names, sample, context) : undefined;

  async function* batches(): AsyncGenerator<Row[]> {
    for await (const batch of items) {
      const rows: Row[] = [];
      for (const { line, value, text } of batch) {
        const fields = fieldsOf(value);
        if (text !== undefined) rows.push(badRow(text, "this is not JSON", context, line));
        else if (fields && columns) columns.addRows(fields, line, rows);
        else if (fields) {
          const { url, ...meta } = fields;
          rows.push(makeRow({ url: typeof url === "string" ? url : "", meta }, context, line));
        } else rows.push(makeRow(String(value ?? ""), context, line));
      }
      yield rows;
    }
  }
  return {
    description: columns ? `${format}, ${columns.description}` : `${format} of URLs`,
    batches: batches(),
    hasColumns,
  };
}

async function* itemsOfLines(batches: AsyncIterable<LineBatch>): AsyncGenerator<Item[]> {
  for await (const { first, lines } of batches) {
    yield lines.flatMap((written, index): Item | [] => {
      const text = written.trim();
      if (text === "" || (!text.startsWith("{") && text.search(COMMENT) === 0)) return [];
      try {
        return { line: first + index, value: parseJson(text.endsWith(",") ? text.slice(0, -1) : text) };
      } catch {
        return { line: first + index, text };
      }
    });
  }
}

async function* itemsOfArray(texts: AsyncIterable<string>, label: string): AsyncGenerator<Item[]> {
  const { Tokenizer, TokenParser } = await import("@streamparser/json");
  const tokenizer = new (class extends Tokenizer {
    protected override parseNumber(digits: string): number {
      return parseNumber(digits) as number;
    }
  })({ stringBufferSize: 64 * 1024 });
  const parser = new TokenParser({ paths: ["$.*"], keepStack: false });
  const position = { line: 1 };
  let items: Item[] = [];
  let sinceItem = 0;
  let begun = false;
  tokenizer.onToken = (token) => parser.write(token);
  parser.onValue = ({ value }) => {
    items.push({ line: position.line, value });
    sinceItem = 0;
  };
  for await (const text of texts) {
    if (!begun && !/^\s*(\[|$)/.test(text)) {
      throw new UsageError(
        `${label} does not start with [, as a JSON array does. Take out what stands before it, or the array of URLs, as in: jq .urls ${quoted(label)} | politeget -`,
      );
    }
    begun ||= text.trim() !== "";
    try {
      for (const piece of piecesOf(text, position)) tokenizer.write(piece);
    } catch (error) {
      throw new UsageError(`${label}, line ${position.line}: this is not JSON (${messageOf(error).slice(0, 100)})`);
    }
    sinceItem += text.length;
    if (sinceItem > MAX_RECORD + text.length) throw tooLong(label, position.line, "item");
    yield items;
    items = [];
  }
  if (!parser.isEnded) throw new UsageError(`${label} ends before its JSON array does: fetch or copy it again`);
}
