/** JSON that keeps integers beyond 2^53, such as the 64-bit ids of a Parquet file. */
import { createRequire } from "node:module";
import type * as Lossless from "lossless-json";

/** Every integer of up to 15 digits is exact as a number. */
const LONG_INTEGER = /(?:^|[\s:,[])-?\d{16,}\s*(?:$|[,\]}])/;

let loaded: typeof Lossless | undefined;

function lossless(): typeof Lossless {
  loaded ??= createRequire(import.meta.url)("lossless-json") as typeof Lossless;
  return loaded;
}

export function parseNumber(digits: string): number | bigint {
  const value = Number(digits);
  return Number.isSafeInteger(value) || !/^-?\d+$/.test(digits) ? value : BigInt(digits);
}

/** As `JSON.parse`, except that an integer beyond 2^53 becomes a bigint. */
export function parseJson(text: string): unknown {
  if (!LONG_INTEGER.test(text)) return JSON.parse(text);
  return lossless().parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
}

/** As `JSON.stringify`, except that a bigint is written as bare digits. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (!(error instanceof TypeError && error.message.includes("BigInt"))) throw error;
    return lossless().stringify(value) as string;
  }
}
