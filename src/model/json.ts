/** JSON that keeps integers beyond 2^53, such as the 64-bit ids of a Parquet file; and its depth and size. */
import { createRequire } from "node:module";
import type * as Lossless from "lossless-json";

/** Every integer of up to 15 digits is exact as a number. */
const LONG_INTEGER = /(?:^|[\s:,[])-?\d{16}\d*\s*(?:$|[,\]}])/;

/** Of arrays and objects, one inside the other. Writing and copying them takes stack for each level. */
export const MAX_DEPTH = 200;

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

/** True for a circular value too. */
export function isTooDeep(value: unknown, levels = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isTooDeep(inner, levels - 1));
}

/** The JSON text with each value that lies too deep turned into a string of its text. */
export function withinDepth(json: string): string {
  if (json.length <= 2 * MAX_DEPTH) return json;
  let [done, from, depth, inString] = ["", 0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if ((character === "[" || character === "{") && depth++ === MAX_DEPTH) {
      done += json.slice(from, at);
      from = at;
    } else if ((character === "]" || character === "}") && --depth === MAX_DEPTH) {
      done += JSON.stringify(json.slice(from, at + 1));
      from = at + 1;
    }
  }
  return done + json.slice(from);
}

/** Roughly the bytes that a value holds, down to the greatest depth. It must not be circular. */
export function sizeOf(value: unknown, levels = MAX_DEPTH): number {
  if (typeof value === "string") return 8 + value.length;
  if (typeof value !== "object" || value === null || levels === 0) return 8;
  let size = 8;
  for (const name in value) size += name.length + sizeOf((value as Record<string, unknown>)[name], levels - 1);
  return size;
}
