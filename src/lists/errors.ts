import { UsageError } from "../model/errors.js";

/** A list has no row at all, not even an invalid one. That is no fault in a part of a folder. */
export class NoRowsError extends UsageError {}

export function withoutUrls(label: string, hasRows: boolean): UsageError {
  const message = `${label} has no URL in it. If it holds paths, give their start with --base`;
  return hasRows ? new UsageError(message) : new NoRowsError(message);
}

/** A list that only names others. Where it was given with `-i`, those are read. */
export class SitemapIndex extends UsageError {
  constructor(
    label: string,
    readonly urls: string[],
  ) {
    super(`${label} is a sitemap index. To read its sitemaps, such as ${urls[0]?.slice(0, 500)}, give it with -i`);
  }
}
