/** From what a list or a program says of a file to a row. Whatever is wrong with it makes the row invalid. */

import { messageOf, type Problem, UsageError } from "../model/errors.js";
import { isTooDeep, MAX_DEPTH, stringifyJson } from "../model/json.js";
import type { Checksum, Row, RowOptions } from "../model/row.js";
import { hasBlanks, render } from "../naming/template.js";
import { header } from "../values/kinds.js";
import { readBoxes } from "./boxes.js";
import { asText, asUrl } from "./decoding.js";
import { cellsIn, cellsOf, templateColumns } from "./naming.js";
import type { Context, ReadingOptions } from "./row.js";
import { locate } from "./urls.js";

/** A row as a program gives it. */
export interface RowRequest {
  url: string;
  /** The file's whole path under the output folder. */
  name?: string | undefined;
  /** MD5, SHA-1, SHA-256 or SHA-512, in hex or base64. */
  checksum?: string | undefined;
  headers?: Record<string, string> | undefined;
  /** Other URLs of the same file, tried in turn. */
  mirrors?: string[] | undefined;
  /** Identifies the row in place of its URL. */
  id?: string | number | undefined;
  /** Stored as `KEY.txt` in an archive. */
  caption?: string | undefined;
  /** With `resize`, the boxes to blur: each `[x_min, y_min, x_max, y_max]`, from 0 to 1. */
  boxes?: unknown;
  meta?: Record<string, unknown> | undefined;
}

export const ALGORITHMS: Record<number, Checksum["algorithm"]> = { 16: "md5", 20: "sha1", 32: "sha256", 64: "sha512" };

/** Of an entry that is far too long to be a URL, this much is kept. */
const LONGEST_ENTRY = 1 << 20;

/** Well above a SHA-512 in hex, with its name. */
const LONGEST_CHECKSUM = 256;

/** The algorithm is told by the length. A name before it, as in `md5:` or `sha-256=`, must agree. */
export function parseChecksum(text: string): Checksum | undefined {
  if (text.length > LONGEST_CHECKSUM) return undefined;
  const [, named, sum = ""] = /^(?:(md5|sha-?\d+)[:=-])?"?([\w+/=-]+)"?$/i.exec(text) ?? [];
  const isHex = /^([\da-f]{2})+$/i.test(sum);
  const bytes = Buffer.from(sum, isHex ? "hex" : "base64");
  const algorithm = ALGORITHMS[bytes.length];
  const isWhole =
    isHex || bytes.toString("base64url") === sum.replace(/=+$/, "").replaceAll("+", "-").replaceAll("/", "_");
  const agrees = !named || named.toLowerCase().replace("-", "") === algorithm;
  return algorithm && isWhole && agrees ? { algorithm, hex: bytes.toString("hex") } : undefined;
}

const CLOSING: Record<string, string> = { '"': '"', "'": "'", "<": ">", "“": "”" };

export function unwrapped(entry: string): string {
  const text = entry.trim();
  const closing = CLOSING[text.charAt(0)];
  return closing && text.length > 1 && text.endsWith(closing) ? text.slice(1, -1).trim() : text;
}

/** A record's other columns, ready to be stored. */
export type Meta = Pick<Row, "meta"> & { problem?: Problem };

export function encodeMeta(meta: RowRequest["meta"]): Meta {
  if (!meta) return {};
  const tooDeep: Problem | undefined = isTooDeep(meta)
    ? { error: "invalid_url", message: `the record is nested over ${MAX_DEPTH} deep` }
    : undefined;
  try {
    const json = asText(stringifyJson(meta));
    if (tooDeep) return { meta: json, problem: tooDeep };
    if (!json.startsWith("{")) throw new Error("it is not an object");
    return json === "{}" ? {} : { meta: json };
  } catch (error) {
    return { problem: tooDeep ?? { error: "invalid_url", message: `the meta cannot be used: ${messageOf(error)}` } };
  }
}

/** What a row has from the record that it is a part of. */
export interface InRecord {
  /** The URL's place among the record's, from 1. */
  n?: number;
  /** Encoded once for the rows that share it. */
  meta?: Meta;
  /** The record's value for a field of `--name`, where that is a column. */
  cellOf?: (field: string) => string | undefined;
}

/** `place` says where the entry stands, for a message: a line's number, or words. */
export function makeRow(
  entry: string | RowRequest,
  { label, options }: Omit<Context, "warn">,
  place: number | string,
  record?: InRecord,
): Row {
  const url = asUrl(unwrapped(typeof entry === "string" ? entry : entry.url).slice(0, LONGEST_ENTRY));
  const row: Row = { url, ...locate(url, options.base) };
  const problem =
    typeof entry === "string"
      ? undefined
      : addDetails(row, entry, record?.meta ?? encodeMeta(entry.meta), options.base);
  if (row.target instanceof URL && !problem) {
    if (!options.name || row.options?.name) return row;
    const cellOf = record?.cellOf ?? cellsOf(typeof entry === "string" ? undefined : entry.meta);
    const name = asText(render(options.name, row.target, record?.n ?? 1, cellOf));
    row.options = { name, ...(hasBlanks(name) && { blanks: true }), ...row.options };
    return row;
  }
  const { error, message } = row.target instanceof URL ? (problem as Problem) : row.target;
  row.target = { error, message: `${label}${typeof place === "number" ? `, line ${place}` : place}: ${message}` };
  return row;
}

export function badRow(text: string, message: string, { label }: Context, line: number): Row {
  const url = asUrl(text.trim().slice(0, LONGEST_ENTRY));
  return { url, target: { error: "invalid_url", message: `${label}, line ${line}: ${message}` } };
}

function addDetails(row: Row, entry: RowRequest, meta: Meta, base: string | undefined): Problem | undefined {
  const { id, name, caption, checksum, headers, mirrors } = entry;
  const rowOptions: RowOptions = {};
  let problem: Problem | undefined;
  if (id !== undefined && id !== "") row.key = asText(String(id));
  if (name) rowOptions.name = asText(String(name));
  if (caption !== undefined) rowOptions.caption = asText(String(caption));
  if (checksum) {
    const parsed = parseChecksum(String(checksum).trim());
    if (parsed) rowOptions.checksum = parsed;
    else
      problem = {
        error: "invalid_checksum",
        message: "the checksum is not an MD5, SHA-1, SHA-256 or SHA-512 in hex or base64",
      };
  }
  const boxes = readBoxes(entry.boxes);
  if (boxes?.length) rowOptions.boxes = boxes;
  if (!boxes)
    problem = { error: "invalid_box", message: "the boxes are not a list of [x_min, y_min, x_max, y_max] from 0 to 1" };
  const others = mirrors
    ?.map((mirror) => locate(asUrl(String(mirror)), base))
    .filter(({ target }) => target instanceof URL);
  if (others?.length) rowOptions.mirrors = others.map(({ href }) => href as string);
  if (meta.meta) row.meta = meta.meta;
  try {
    const fields = headers && Object.entries(headers).map(([key, value]) => header.parse(asText(`${key}: ${value}`)));
    if (fields?.length) rowOptions.headers = fields;
  } catch (error) {
    problem = { error: "invalid_url", message: `a header cannot be used: ${messageOf(error)}` };
  }
  if (Object.keys(rowOptions).length > 0) row.options = rowOptions;
  return meta.problem ?? problem;
}

export function toRow(request: string | RowRequest, options: ReadingOptions): Row {
  const { blurColumn } = options;
  const entry =
    typeof request === "string" || !blurColumn ? request : { boxes: request.meta?.[blurColumn], ...request };
  const context = { label: "request()", options };
  if (!options.name || (typeof entry !== "string" && entry.name)) return makeRow(entry, context, "");
  const meta = (typeof entry === "string" ? undefined : entry.meta) ?? {};
  try {
    return makeRow(entry, context, "", { cellOf: cellsIn(meta, templateColumns(Object.keys(meta), context)) });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // The run has begun, so only this row fails.
    return { ...makeRow(entry, context, ""), target: { error: "invalid_url", message: error.message } };
  }
}

export const COMMAND_LINE = "the command line";

export function argumentRow(url: string, options: ReadingOptions): Row {
  const context = { label: COMMAND_LINE, options };
  templateColumns([], context);
  return makeRow(url, context, "");
}
