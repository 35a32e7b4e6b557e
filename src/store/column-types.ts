/** The types of a Parquet file's columns, worked out from their values. */
import { FIELDS } from "../model/result.js";

/**
 * `NULL` is the type of no value yet. `NONFINITE` is that of the names that JSON has for NaN and the infinities: among
 * numbers they are numbers, and anywhere else text. Each `[]` makes a list of what stands before it. `BYTES` and `IMAGE` hold files.
 */
export type ColumnType =
  `${"NULL" | "INT64" | "DOUBLE" | "NONFINITE" | "BOOLEAN" | "STRING" | "BYTES" | "IMAGE"}${string}`;

export type Schema = Map<string, ColumnType>;

/** What is nested deeper is JSON text. */
const DEEPEST = 4;

const NUMBERS: ColumnType[] = ["INT64", "DOUBLE", "NONFINITE"];

/** Undefined for a type that is no list. */
export const itemType = (type: ColumnType): ColumnType | undefined =>
  type.endsWith("[]") ? (type.slice(0, -2) as ColumnType) : undefined;

export function typeOf(value: unknown, depth = 0): ColumnType {
  if (value === null || value === undefined) return "NULL";
  if (Array.isArray(value) && depth < DEEPEST)
    return `${value.reduce<ColumnType>((type, item) => widened(type, typeOf(item, depth + 1)), "NULL")}[]`;
  if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? "INT64" : "STRING";
  if (typeof value === "number") return Number.isSafeInteger(value) ? "INT64" : "DOUBLE";
  if (value === "NaN" || value === "Infinity" || value === "-Infinity") return "NONFINITE";
  return typeof value === "boolean" ? "BOOLEAN" : "STRING";
}

/** The type that holds the values of both. Text holds anything, as JSON. */
export function widened(one: ColumnType, other: ColumnType): ColumnType {
  if (one === other || other === "NULL") return one;
  if (one === "NULL") return other;
  const [first, second] = [itemType(one), itemType(other)];
  if (first && second) return `${widened(first, second)}[]`;
  return [one, other].every((type) => NUMBERS.includes(type)) ? "DOUBLE" : "STRING";
}

/** Names that differ only in case are one column, which keeps the spelling that it had first. */
export function spellingIn(schema: Schema, name: string): string {
  if (schema.has(name)) return name;
  const lower = name.toLowerCase();
  for (const known of schema.keys()) if (known.toLowerCase() === lower) return known;
  return name;
}

/** Makes `schema` hold these columns too. */
export function widen(schema: Schema, columns: Iterable<[string, ColumnType]>): Schema {
  for (const [given, type] of columns) {
    const name = spellingIn(schema, given);
    schema.set(name, widened(schema.get(name) ?? "NULL", type));
  }
  return schema;
}

export const columnsOf = (record: Record<string, unknown>): [string, ColumnType][] =>
  Object.entries(record).map(([name, value]) => [name, typeOf(value)]);

/** The columns of a manifest. `meta` is JSON text. */
export function resultColumns(): Schema {
  return new Map(Object.entries(FIELDS).map(([name, type]) => [name, type === "integer" ? "INT64" : "STRING"]));
}
