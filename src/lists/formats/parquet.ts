/** Parquet, one row group at a time. */
import { isUtf8 } from "node:buffer";
import type { FileHandle } from "node:fs/promises";
import { type AsyncBuffer, parquetScan, parquetSchema, type SchemaElement } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { messageOf, UsageError } from "../../model/errors.js";
import { sizeOf } from "../../model/json.js";
import type { Row } from "../../model/row.js";
import { Columns, type Fields, isUrlName, setField } from "../columns.js";
import { withoutUrls } from "../errors.js";
import type { Context, Opened } from "../row.js";

const BATCH = { rows: 1024, bytes: 16 << 20 };

/** Far beyond any real file. It bounds the text that a broken one can ask for. */
const MOST_SCALE = 1000;

/** ISO 8601 with all the digits that the file has: a Date would drop those beyond milliseconds. */
function timestamp(digits: number): (ticks: bigint | null) => string | null {
  const perSecond = 10n ** BigInt(digits);
  return (ticks) => {
    if (ticks === null || ticks === undefined) return null;
    const fraction = ((ticks % perSecond) + perSecond) % perSecond;
    const date = new Date(Number((ticks - fraction) / perSecond) * 1000);
    if (Number.isNaN(date.getTime())) return String(ticks);
    return date.toISOString().replace(
      /000Z$/,
      `${String(fraction)
        .padStart(digits, "0")
        .replace(/(?<=\d{3})(000)+$/, "")}Z`,
    );
  };
}

const parsers = {
  timestampFromMilliseconds: timestamp(3),
  timestampFromMicroseconds: timestamp(6),
  timestampFromNanoseconds: timestamp(9),
  dateFromDays: (days: number): string | undefined => timestamp(3)(BigInt(days) * 86_400_000n)?.split("T")[0],
};

/** What JSON cannot hold becomes text: bytes that are not UTF-8 as base64, and NaN and the infinities by name. */
function plain(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object" || value === null) return value ?? null;
  if (value instanceof Uint8Array) return Buffer.from(value).toString(isUtf8(value) ? "utf8" : "base64");
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value as unknown[], plain);
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, plain(inner)]));
}

function decimal(unscaled: unknown, scale: number): string | null {
  if (unscaled === null || unscaled === undefined) return null;
  const whole =
    unscaled instanceof Uint8Array
      ? BigInt.asIntN(8 * unscaled.length, BigInt(`0x0${Buffer.from(unscaled).toString("hex")}`))
      : BigInt(unscaled as bigint);
  const digits = String(whole < 0n ? -whole : whole).padStart(scale + 1, "0");
  return (whole < 0n ? "-" : "") + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

/** hyparquet rounds decimals to doubles. A column with more digits than those hold loses its type here, and becomes text. */
function claimColumn(element: SchemaElement): (value: unknown) => unknown {
  const { converted_type, precision = 0, scale = 0, repetition_type } = element;
  if (converted_type !== "DECIMAL" || precision <= 15 || repetition_type === "REPEATED") return plain;
  delete element.converted_type;
  delete element.logical_type;
  return (value) => decimal(value, Math.min(scale, MOST_SCALE));
}

export async function openParquet(handle: FileHandle, context: Context): Promise<Opened> {
  const { label, options } = context;
  const refuse = (error: unknown): never => {
    throw new UsageError(`${label} cannot be read as Parquet (${messageOf(error).slice(0, 200)}): is it whole?`);
  };
  const { size } = await handle.stat();
  const file: AsyncBuffer = {
    byteLength: size,
    async slice(start, end = size) {
      const bytes = new Uint8Array(Math.max(Math.min(end, size) - start, 0));
      await handle.read(bytes, 0, bytes.length, start);
      return bytes.buffer;
    },
  };
  const settings = { file, compressors, parsers, utf8: false };
  const { metadata } = await parquetScan(settings).catch(refuse);
  const groups = metadata.row_groups.filter(({ num_rows }) => num_rows > 0);
  if (groups.length === 0) throw withoutUrls(label, false);
  const elements = parquetSchema(metadata).children.map(({ element }) => element);
  const names = elements.map(({ name }) => name);
  const readers = elements.map(claimColumn);

  async function* records(): AsyncGenerator<Fields[]> {
    for (const group of groups) {
      // A scan keeps the columns that it has read, and plans every row group that it is shown, so each has its own.
      const oneGroup = { ...metadata, row_groups: [group], num_rows: group.num_rows };
      const { readColumn } = await parquetScan({ ...settings, metadata: oneGroup }).catch(refuse);
      const count = Number(group.num_rows);
      const data: ArrayLike<unknown>[] = [];
      for (const column of names) data.push(await readColumn({ column, rowStart: 0, rowEnd: count }).catch(refuse));
      for (let row = 0; row < count; ) {
        const batch: Fields[] = [];
        for (let bytes = 0; row < count && batch.length < BATCH.rows && bytes < BATCH.bytes; row++) {
          const fields: Fields = {};
          for (const [index, name] of names.entries()) setField(fields, name, readers[index]?.(data[index]?.[row]));
          batch.push(fields);
          bytes += sizeOf(fields);
        }
        yield batch;
      }
    }
  }

  const needsSample = names.includes("meta") || !(options.urlColumn || names.some(isUrlName));
  const columns = new Columns(names, (needsSample && (await records().next()).value) || [], context);
  async function* batches(): AsyncGenerator<Row[]> {
    let number = 0;
    for await (const batch of records()) {
      const rows: Row[] = [];
      for (const fields of batch) columns.addRows(fields, `, row ${++number}`, rows);
      yield rows;
    }
  }
  return { description: `Parquet, ${columns.description}`, batches: batches(), hasColumns: true };
}
