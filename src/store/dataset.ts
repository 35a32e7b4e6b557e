/** A Parquet file with the files inside, as Hugging Face `datasets` reads it: pictures in `image`, anything else in `content`. */
import { appendFileSync, writeFileSync } from "node:fs";
import { setField } from "../lists/columns.js";
import { sizeOf } from "../model/json.js";
import type { Result } from "../model/result.js";
import { distinctNames } from "./archives/sample.js";
import { recordOf, sampleColumns } from "./archives/sidecars.js";
import type { ColumnType, Schema } from "./column-types.js";
import { ParquetEncoder } from "./parquet.js";

/** Readers load a row group whole, so `datasets` keeps those with pictures this small. */
const ROW_GROUP = { rows: 100, bytes: 16 << 20 };

/** By this in the footer, `datasets` decodes the pictures. */
const FEATURES = { key: "huggingface", value: JSON.stringify({ info: { features: { image: { _type: "Image" } } } }) };

export class DatasetFile {
  readonly #path: string;
  readonly #hasPictures: boolean;
  readonly #columns: Schema;
  /** A list's own `image` or `content` gets another name. */
  readonly #renamed: [from: string, to: string][];
  readonly #encoder: ParquetEncoder;
  readonly #group: Record<string, unknown>[] = [];
  #bytes = 0;

  /** `schema` is that of the rows' own columns. All files of a set have the same `hasPictures`. */
  constructor(path: string, schema: Schema, hasPictures: boolean) {
    const files: Schema = new Map(hasPictures ? [["image", "IMAGE"]] : []);
    this.#path = path;
    this.#hasPictures = hasPictures;
    this.#columns = sampleColumns(schema);
    const given = [...this.#columns.keys()];
    const names = distinctNames(given, new Set(["image", "content"]));
    const fields = given.map((name, index): [string, ColumnType] => [
      names[index] as string,
      this.#columns.get(name) as ColumnType,
    ]);
    this.#renamed = given.flatMap((name, index) => (name === names[index] ? [] : [[name, names[index] as string]]));
    this.#encoder = new ParquetEncoder(
      new Map([...files, ...fields, ["content", "BYTES"]]),
      hasPictures ? [FEATURES] : undefined,
    );
    writeFileSync(path, "");
  }

  add(result: Result, caption: string | undefined, bytes: Buffer, isPicture: boolean): void {
    const record = recordOf(result, caption, this.#columns);
    for (const [from, to] of this.#renamed) setField(record, to, record[from]);
    const image = isPicture && this.#hasPictures ? { bytes, path: result.member } : null;
    this.#bytes += sizeOf(record) + bytes.length;
    this.#group.push(Object.assign(record, { image, content: image ? null : bytes }));
    if (this.#group.length >= ROW_GROUP.rows || this.#bytes >= ROW_GROUP.bytes) this.#flush();
  }

  end(): void {
    this.#flush();
    appendFileSync(this.#path, this.#encoder.end());
  }

  #flush(): void {
    appendFileSync(this.#path, this.#encoder.add(this.#group.splice(0)));
    this.#bytes = 0;
  }
}
