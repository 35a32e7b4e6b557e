import { UsageError } from "../model/errors.js";

/** A list has no row at all, not even an invalid one. That is no fault in a part of a folder. */
export class NoRowsError extends UsageError {}

export function withoutUrls(label: string, hasRows: boolean): UsageError {
  const message = `${label} has no URL in it. If it holds paths, give their start with --base`;
  return hasRows ? new UsageError(message) : new NoRowsError(message);
}
