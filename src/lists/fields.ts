/** A record's columns: finding one by what the user calls it, and its value as text. */
import { isTooDeep, stringifyJson } from "../model/json.js";

/** By its name, in any case, or by its number from 1. */
export function findColumn(names: string[], wanted: string): string | undefined {
  return (
    names.find((name) => name === wanted) ??
    names.find((name) => name.trim().toLowerCase() === wanted.toLowerCase()) ??
    (/^\d+$/.test(wanted) ? names[Number(wanted) - 1] : undefined)
  );
}

export function textOf(value: unknown): string {
  if (value === null || value === undefined || isTooDeep(value)) return "";
  return typeof value === "object" ? stringifyJson(value) : String(value);
}

export function listed(names: string[]): string {
  return (
    names
      .slice(0, 30)
      .map((name) => name.slice(0, 60))
      .join(", ") + (names.length > 30 ? " and more" : "")
  );
}
