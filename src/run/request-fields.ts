/** Checks a program's request on the caller's thread, so that a wrong type costs that request and not the run. */

import type { RowRequest } from "../lists/index.js";
import { messageOf } from "../model/errors.js";
import { isTooDeep, MAX_DEPTH } from "../model/json.js";

type Field = Exclude<keyof RowRequest, "url">;

/** Whatever has a text of its own will do, such as a number or a date. */
const isText = (value: unknown): boolean => typeof value !== "object" || !String(value).startsWith("[object ");
const isRecord = (value: unknown): boolean => Object.prototype.toString.call(value) === "[object Object]";
const isNothing = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

const FIELDS: Record<Field, [expected: string, fits: (value: unknown) => boolean]> = {
  name: ["a string", isText],
  checksum: ["a string", isText],
  id: ["a string or a number", isText],
  caption: ["a string", isText],
  headers: ["an object of names and values", (value) => isNothing(value) || isRecord(value)],
  mirrors: ["an array of strings", (value) => value === null || (Array.isArray(value) && value.every(isText))],
  boxes: ["an array of boxes, or that as JSON", (value) => !value || typeof value === "string" || Array.isArray(value)],
  meta: ["an object", (value) => !value || (typeof value === "object" && !Array.isArray(value))],
};

/** Stands in for a `meta` that may be too deep to cross threads, and makes its row invalid just the same. */
const TOO_DEEP: unknown = JSON.parse(`${'{"":'.repeat(MAX_DEPTH)}{}${"}".repeat(MAX_DEPTH)}`);

/** A copy that can cross threads, and that the caller's later changes do not reach. Throws a `TypeError`. */
export function checkedCopy(request: string | RowRequest): string | RowRequest {
  if (typeof request === "string") return request;
  if (typeof request?.url !== "string") {
    throw new TypeError("request() takes a URL as a string, or an object with such a `url`");
  }
  const given = (Object.keys(FIELDS) as Field[]).filter((field) => request[field] !== undefined);
  return { url: request.url, ...Object.fromEntries(given.map((field) => [field, copyOf(field, request[field])])) };
}

function copyOf(field: Field, value: unknown): unknown {
  const [expected, fits] = FIELDS[field];
  const refusal = `request(): \`${field}\` must be ${expected}`;
  try {
    if (!isTooDeep(value)) {
      const copy = typeof value === "string" ? value : structuredClone(value);
      // A copy loses its class, so either may be the one that does not fit.
      if (fits(value) && fits(copy)) return copy;
    } else if (field === "meta") return TOO_DEEP;
  } catch (cause) {
    throw new TypeError(`${refusal} (${messageOf(cause).slice(0, 200)})`, { cause });
  }
  throw new TypeError(refusal);
}
