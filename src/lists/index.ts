/** Bytes to rows. Nothing here prints, and a format's library is loaded only when a list needs it. */

import { createReadStream } from "node:fs";
import { type FileHandle, mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { UsageError } from "../model/errors.js";
import type { Row } from "../model/row.js";
import { dashed } from "../options.js";
import { encodingOf } from "../runtime/encoding.js";
import { CHUNK, openBytes, refuseBinary } from "./bytes.js";
import { decode } from "./decoding.js";
import { openTextual } from "./detect.js";
import { COMMAND_LINE } from "./entries.js";
import { NoRowsError, SitemapIndex, withoutUrls } from "./errors.js";
import { exampleOfName, templateColumns } from "./naming.js";
import { COLUMN_OPTIONS, type Context, type Opened, type ReadingOptions } from "./row.js";
import type { FileSource, Source } from "./sources.js";
import { type AddCells, whereCells } from "./where.js";

export type { RowRequest } from "./entries.js";
export { findSources, type Source } from "./sources.js";

export interface Listener {
  /** What the list's format and URL column were found to be. */
  detected(label: string, description: string): void;
  warn(text: string): void;
}

/**
 * A list that cannot be used throws a `UsageError`, before its first row wherever its start shows that. A part of a
 * folder may have no rows.
 */
export async function* readList(
  source: FileSource | { kind: "stdin" },
  options: ReadingOptions,
  listener: Listener,
  stdin: () => Readable,
): AsyncGenerator<Row[]> {
  const label = source.kind === "file" ? source.label : "standard input";
  const closers: (() => unknown)[] = [];
  try {
    const { description, batches } = await openList(source, { label, options, warn: listener.warn }, stdin, closers);
    // The example of a name has to wait for a row.
    let isTold = !options.name;
    if (isTold) listener.detected(label, description);
    let [anyRow, anyUrl] = [false, false];
    for await (const rows of batches) {
      anyUrl ||= rows.some(({ target }) => target instanceof URL || target.error !== "invalid_url");
      const example = !isTold && exampleOfName(rows);
      if (example) listener.detected(`${label} (names such as ${example})`, description);
      isTold ||= !!example;
      anyRow ||= rows.length > 0;
      if (rows.length > 0) yield rows;
    }
    if (!anyUrl) throw withoutUrls(label, anyRow);
  } catch (error) {
    if (!isEmptyPart(source, error)) throw error;
    listener.detected(label, "no rows, passed over");
  } finally {
    for (const close of closers) await close();
  }
}

/** Finds out, without reading them through, whether the files can be used. */
export async function checkSources(sources: Source[], options: ReadingOptions): Promise<void> {
  const hasRows = new Map<string, boolean>();
  for (const source of sources) {
    if (source.kind === "url") templateColumns([], { label: COMMAND_LINE, options });
    if (source.kind !== "file" || !source.regular) continue;
    const { label, folder } = source;
    const closers: (() => unknown)[] = [];
    if (folder !== undefined && !hasRows.has(folder)) hasRows.set(folder, false);
    try {
      const { batches } = await openList(source, { label, options, warn() {} }, () => process.stdin, closers);
      if (folder !== undefined && !hasRows.get(folder)) hasRows.set(folder, await givesRow(batches));
    } catch (error) {
      if (!isEmptyPart(source, error) && !(source.follow && error instanceof SitemapIndex)) throw error;
    } finally {
      for (const close of closers) await close();
    }
  }
  for (const [folder, any] of hasRows) if (!any) throw withoutUrls(`the folder ${folder}`, false);
}

function isEmptyPart(source: Source, error: unknown): boolean {
  return error instanceof NoRowsError && source.kind === "file" && !!source.mayBeEmpty;
}

async function givesRow(batches: AsyncIterable<Row[]>): Promise<boolean> {
  for await (const rows of batches) if (rows.length > 0) return true;
  return false;
}

async function openList(
  source: FileSource | { kind: "stdin" },
  context: Context,
  stdin: () => Readable,
  closers: (() => unknown)[],
): Promise<Opened> {
  const { label, options } = context;
  const file = source.kind === "file" ? source : undefined;
  const stream = file ? createReadStream(file.path, { highWaterMark: CHUNK }) : stdin();
  if (file) closers.push(() => stream.destroy());
  const { chunks, head, gzipped } = await openBytes(stream, label);
  if (head.length === 0) throw new NoRowsError(`${label} is empty`);

  const asFile = async (): Promise<FileHandle> => {
    const handle = file?.regular && !gzipped ? await open(file.path) : await toTempFile(chunks);
    closers.push(() => handle.close());
    return handle;
  };
  const format = options.format ?? binaryFormat(head);
  let opened: Opened | undefined;
  if (format === "parquet") opened = await (await import("./formats/parquet.js")).openParquet(await asFile(), context);
  else if (format === "xlsx") {
    opened = await (await import("./formats/workbook/workbook.js")).openWorkbook(await asFile(), context);
    if (!opened)
      throw new UsageError(
        `${label} is a .zip file, not a list: unpack it first. A spreadsheet must be saved as xlsx or CSV`,
      );
  } else {
    const encoding = options.encoding ?? encodingOf(head);
    await refuseBinary(head, encoding, label);
    opened = await openTextual(decode(chunks, encoding), context, !file?.regular);
  }
  if (options.sheet && format !== "xlsx")
    throw new UsageError(`--sheet needs a workbook, and ${label} is ${opened.description}`);
  const column = !opened.hasColumns && COLUMN_OPTIONS.find((name) => options[name]);
  if (column && !(await givesRow(opened.batches))) throw withoutUrls(label, false);
  if (column)
    throw new UsageError(`--${dashed(column)} needs a list with columns, and ${label} is ${opened.description}`);
  if (!opened.hasColumns) templateColumns(opened.fixedColumns ?? [], context);
  const addCells = opened.hasColumns ? undefined : whereCells([], context);
  const batches = addCells ? withCells(opened.batches, addCells) : opened.batches;
  return { ...opened, batches, description: opened.description + (gzipped ? ", gzipped" : "") };
}

async function* withCells(batches: AsyncIterable<Row[]>, addCells: AddCells): AsyncGenerator<Row[]> {
  for await (const rows of batches) {
    for (const row of rows) addCells(row);
    yield rows;
  }
}

function binaryFormat(head: Buffer): "parquet" | "xlsx" | undefined {
  const start = head.toString("latin1", 0, 5);
  return /^PAR1[^ -~]/.test(start) ? "parquet" : start.startsWith("PK\x03\x04") ? "xlsx" : undefined;
}

/** Parquet and xlsx are read from their ends, so a file that comes as a stream goes into a file without a name first. */
async function toTempFile(chunks: AsyncIterable<Buffer>): Promise<FileHandle> {
  const folder = await mkdtemp(join(tmpdir(), "politeget-"));
  const handle = await open(join(folder, "list"), "w+");
  await rm(folder, { recursive: true, force: true }).catch(() => {});
  try {
    for await (const chunk of chunks) await handle.appendFile(chunk);
    return handle;
  } catch (error) {
    await handle.close();
    throw error;
  }
}
