/** Writes records as Parquet, a row group at a time. */
import { ByteWriter, ParquetWriter, schemaFromColumnData } from "hyparquet-writer";
import { sizeOf, stringifyJson } from "../model/json.js";
import { FIELDS } from "../model/result.js";

export type ColumnType = "INT64" | "DOUBLE" | "BOOLEAN" | "STRING";

/** A row group ends with the record that takes it past this. */
const ROW_GROUP_BYTES = 16 << 20;

/** Looking for repeats in these would only take time. */
const UNIQUE = ["key", "caption", "row", "url", "final_url", "etag", "fetched_at", "bytes", "sha256", "member"];

/** Gathers records into row groups of at most `rows`. */
export async function* rowGroups<Item>(
  pages: AsyncIterable<Item[]> | Iterable<Item[]>,
  rows: number,
): AsyncGenerator<Item[]> {
  const group: Item[] = [];
  let bytes = 0;
  for await (const page of pages) {
    for (const record of page) {
      bytes += sizeOf(record);
      if (group.push(record) < rows && bytes < ROW_GROUP_BYTES) continue;
      yield group.splice(0);
      bytes = 0;
    }
  }
  yield group;
}

/** The columns of a manifest. `meta` is JSON text. */
export function resultColumns(): Map<string, ColumnType> {
  return new Map(Object.entries(FIELDS).map(([name, type]) => [name, type === "integer" ? "INT64" : "STRING"]));
}

/** The type that holds both what a column has had and this value. */
export function widened(type: ColumnType | undefined, value: unknown): ColumnType | undefined {
  if (value === null || value === undefined) return type;
  const isInteger = Number.isSafeInteger(value) || (typeof value === "bigint" && BigInt.asIntN(64, value) === value);
  const own = isInteger
    ? "INT64"
    : typeof value === "number"
      ? "DOUBLE"
      : typeof value === "boolean"
        ? "BOOLEAN"
        : "STRING";
  if (!type || type === own) return own;
  return [type, own].every((each) => each === "INT64" || each === "DOUBLE") ? "DOUBLE" : "STRING";
}

function cell(value: unknown, type: ColumnType): unknown {
  if (value === null || value === undefined) return null;
  if (type === "STRING") return typeof value === "string" ? value : stringifyJson(value);
  return type === "INT64" ? BigInt(value as number) : type === "DOUBLE" ? Number(value) : value;
}

export class ParquetEncoder {
  readonly #columns: [string, ColumnType][];
  readonly #bytes = new ByteWriter();
  readonly #writer: ParquetWriter;

  constructor(columns: Map<string, ColumnType>) {
    this.#columns = [...columns];
    const schema = schemaFromColumnData({
      columnData: this.#columns.map(([name, type]) => ({ name, type, nullable: true, data: [] })),
    });
    // Statistics would keep the ends of every row group's text in memory until the file ends.
    this.#writer = new ParquetWriter({ writer: this.#bytes, schema, statistics: false });
  }

  /** Returns the bytes of one more row group. */
  add(records: object[]): Uint8Array {
    const valueIn = (record: object, name: string): unknown =>
      Object.hasOwn(record, name) ? (record as Record<string, unknown>)[name] : null;
    const columnData = this.#columns.map(([name, type]) => ({
      name,
      offsetIndex: false,
      ...(UNIQUE.includes(name) && { encoding: "PLAIN" as const }),
      data: records.map((record) => cell(valueIn(record, name), type)),
    }));
    if (records.length > 0) this.#writer.write({ columnData, rowGroupSize: records.length });
    return this.#take();
  }

  end(): Uint8Array {
    this.#writer.finish();
    return this.#take();
  }

  /** The writer counts its offset in the file apart from its index in the buffer. */
  #take(): Uint8Array {
    const bytes = this.#bytes.getBytes().slice();
    this.#bytes.index = 0;
    return bytes;
  }
}
