import type { Layout } from "../model/layout.js";
import type { Counts, FolderChanges, Totals } from "../model/result.js";
import type { Settings } from "../settings/settings.js";

export interface Summary extends FolderChanges {
  /** The output folder, as an absolute path. */
  output: string;
  layout: Layout;
  /** The bucket that has the files, if they have left the folder. */
  upload: string | null;
  /** Of all rows in the folder. */
  counts: Counts;
  /** Every row is `ok` or `skipped`, or the rest are within `allowFailures`; and no sitemap is unread. */
  success: boolean;
  /** Rows that got their result in this run, and the bytes of the files that it fetched. */
  results: number;
  bytes: number;
  seconds: number;
  /** How long the main thread was busy. It serves every channel, so this bounds the speed on any number of cores. */
  mainThreadSeconds: number;
  /** Sitemaps of an index that this run could not read. */
  unreadSitemaps?: number;
}

/** What the frontier has told of the run, beyond its totals. */
export type Findings = FolderChanges & { unreadSitemaps: number };

export function summarise(
  settings: Settings,
  totals: Totals,
  effort: Omit<Summary, "output" | "layout" | "upload" | "counts" | "success">,
  findings: Findings,
): Summary {
  const { bytes: _, ...counts } = totals;
  const rows = Object.values(counts).reduce((sum, count) => sum + count);
  const allowance = settings.allowFailures;
  const allowed = "rows" in allowance ? allowance.rows : (allowance.percent * rows) / 100;
  return {
    output: settings.output,
    layout: settings.layout,
    upload: settings.upload ?? null,
    counts,
    success: counts.failed + counts.invalid <= allowed && findings.unreadSitemaps === 0,
    ...effort,
    ...findings,
  };
}
