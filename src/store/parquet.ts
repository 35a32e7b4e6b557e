/** Writes records as Parquet, a row group at a time. */

import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import { sizeOf, stringifyJson } from "../model/json.js";
import { type ColumnType, itemType, type Schema } from "./column-types.js";

type SchemaElement = ConstructorParameters<typeof ParquetWriter>[0]["schema"][number];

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

function cell(value: unknown, type: ColumnType): unknown {
  if (value === null || value === undefined) return null;
  if (type === "STRING") return typeof value === "string" ? value : stringifyJson(value);
  if (type === "INT64") return BigInt(value as number);
  const items = itemType(type);
  if (items) return (value as unknown[]).map((item) => cell(item, items));
  return type === "DOUBLE" ? Number(value) : value;
}

/** A list has the three levels that the format prescribes. A column that never had a value is text. */
function describe(name: string, type: ColumnType): SchemaElement[] {
  const field = { name, repetition_type: "OPTIONAL" } as const;
  const items = itemType(type);
  if (items) {
    return [
      { ...field, converted_type: "LIST", num_children: 1 },
      { name: "list", repetition_type: "REPEATED", num_children: 1 },
      ...describe("element", items),
    ];
  }
  if (type === "BYTES") return [{ ...field, type: "BYTE_ARRAY" }];
  if (type === "IMAGE")
    return [{ ...field, num_children: 2 }, ...describe("bytes", "BYTES"), ...describe("path", "STRING")];
  if (type === "INT64" || type === "DOUBLE" || type === "BOOLEAN")
    return [{ ...field, type: type as SchemaElement["type"] & string }];
  return [{ ...field, type: "BYTE_ARRAY", converted_type: "UTF8" }];
}

export class ParquetEncoder {
  readonly #columns: [string, ColumnType][];
  readonly #bytes = new ByteWriter();
  readonly #writer: ParquetWriter;

  constructor(columns: Schema, kvMetadata?: { key: string; value: string }[]) {
    this.#columns = [...columns];
    const root = { name: "root", num_children: columns.size };
    const schema = [root, ...this.#columns.flatMap(([name, type]) => describe(name, type))];
    // Statistics would keep the ends of every row group's text in memory until the file ends.
    this.#writer = new ParquetWriter({ writer: this.#bytes, schema, statistics: false, kvMetadata });
  }

  /** Returns the bytes of one more row group. */
  add(records: object[]): Uint8Array {
    const valueIn = (record: object, name: string): unknown =>
      Object.hasOwn(record, name) ? (record as Record<string, unknown>)[name] : null;
    const columnData = this.#columns.map(([name, type]) => {
      const data = records.map((record) => cell(valueIn(record, name), type));
      if (type === "BYTES" || type === "IMAGE")
        return {
          name,
          data,
          offsetIndex: false,
          encoding: "PLAIN" as const,
          codec: type === "IMAGE" ? ("UNCOMPRESSED" as const) : undefined,
        };
      if (!UNIQUE.includes(name)) return { name, data, offsetIndex: false };
      // The library would give each text a memory block of its own, where `Buffer` has a pool.
      const bytes = data.map((value) => (typeof value === "string" ? Buffer.from(value) : value));
      return { name, data: bytes, offsetIndex: false, encoding: "PLAIN" as const };
    });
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
