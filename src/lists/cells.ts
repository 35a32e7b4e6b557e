/** The URLs in one cell. */
import { unwrapped } from "./entries.js";
import { textOf } from "./fields.js";
import { ANY_EXTENSION, Likeness, likeness, locate } from "./urls.js";

const START = String.raw`["'<“]?[a-z][a-z\d+.-]{0,30}://`;
const STARTS_WITH_URL = new RegExp(`^${START}`, "i");

/** A comma alone may be a part of a URL, as in `/w_300,https://…`. */
const SEPARATOR = String.raw`(?<![\s|,])(?:[\s|]|,(?=[\s|])|,(?<=${ANY_EXTENSION}["'>”]?,))[\s|,]*`;
const BETWEEN_URLS = new RegExp(`${SEPARATOR}(?=${START})`, "i");
const AT_END = new RegExp(`${SEPARATOR}$`, "i");

/** At least one, which may be empty or no URL. */
export function urlsIn(value: unknown): string[] {
  if (Array.isArray(value) && value.length > 0) return value.map(textOf);
  const cell = textOf(value);
  return ofOneHost(cell) ?? absolute(cell) ?? [cell];
}

/** Joined by `;`, as sequence archives export them. */
function ofOneHost(cell: string): string[] | undefined {
  if (!cell.includes(";")) return undefined;
  const parts = unwrapped(cell)
    .replace(/;$/, "")
    .split(";")
    .map((part) => part.trim());
  const hosts = parts.map((part) =>
    likeness(part) >= Likeness.hostAndPath ? (locate(part, undefined).target as Partial<URL>).host : undefined,
  );
  return parts.length > 1 && hosts.every((host) => host && host === hosts[0]) ? parts : undefined;
}

function absolute(cell: string): string[] | undefined {
  if (cell.indexOf("://") === cell.lastIndexOf("://")) return undefined;
  const inner = unwrapped(cell);
  // Quotes are either around the whole cell or around each URL.
  const text = /["<“]|'[a-z]+:\/\//.test(inner) ? cell.trim() : inner;
  const parts = STARTS_WITH_URL.test(text) ? text.replace(AT_END, "").split(BETWEEN_URLS) : [];
  return parts.length > 1 ? parts : undefined;
}
