/** A run's progress in words. */

import type { Limit, Progress, RunEvents } from "../index.js";
import { plural, showBytes, showCount, showSeconds } from "../runtime/units.js";
import { bar } from "./screen.js";

const SHOWN_TRANSFERS = 4;

const LIMITS: Record<Limit["kind"], (name: string | null, gap: string) => string> = {
  delay: (name) => `the delay of ${name} (--min-delay, --host-delay)`,
  earned: (name, gap) => `the pace that ${name} has earned${gap}`,
  server: (name, gap) => `${name}, which asks for a slower pace${gap}`,
  unreachable: (name) => `${name}, which cannot be reached`,
  cap: (name) => `the cap of ${name} (--per-ip)`,
  "ip-delay": (name) => `the delay of ${name} (--ip-delay)`,
  lanes: () => "lanes (--lanes)",
  upload: () => "the upload",
  joiners: () => "the lack of a joiner",
  dns: () => "DNS",
  cpu: () => "CPU",
  "limit-rate": () => "--limit-rate",
  "max-hosts": () => "--max-hosts",
  transfers: () => "the speed of large transfers",
  none: () => "",
};

function parts({
  counts,
  reading,
  rowsPerSecond,
  bytesPerSecond,
  secondsLeft,
  limit,
  slowest,
}: Progress): Record<"counts" | "rates" | "time" | "limit", string> {
  const { ok, failed, invalid, skipped, pending } = counts;
  const time =
    secondsLeft === null
      ? "time left unknown"
      : `${reading ? "at least " : ""}${showSeconds(Math.ceil(secondsLeft))} left`;
  const gap = slowest.find(({ kind, name }) => kind === "host" && name === limit.name)?.gap;
  const cause = LIMITS[limit.kind](limit.name, gap ? ` (${showSeconds(gap)} apart)` : "");
  return {
    counts: `${showCount(ok)} ok, ${showCount(failed + invalid)} failed, ${skipped ? `${showCount(skipped)} skipped, ` : ""}${showCount(pending)}${reading ? "+" : ""} left`,
    rates: `${rowsPerSecond < 100 ? rowsPerSecond.toFixed(1) : showCount(rowsPerSecond)} URLs/s, ${showBytes(bytesPerSecond)}/s`,
    time,
    limit: cause && `limited by ${cause}`,
  };
}

function showTransfer({ url, bytes, total }: Progress["transfers"][number]): string {
  const name = url.replace(/\?.*/s, "").split("/").pop()?.slice(-60);
  return `${showBytes(bytes)}${total ? ` of ${showBytes(total)}` : ""} ${name}`;
}

/** What is under way beside the downloads. */
const showOnDisk = ({ onDisk, uploads, held }: Progress): string[] => [
  ...(held > 0 ? [`${showCount(held)} fetched and waiting on joiners for upload`] : []),
  ...(onDisk.files > 0 ? [`hashing ${plural(onDisk.files, "file")} on disk, ${showBytes(onDisk.bytes)} to go`] : []),
  ...(uploads?.items ? [`${showCount(uploads.items)} not uploaded yet, ${showBytes(uploads.bytes)}`] : []),
];

export function progressLine(progress: Progress): string {
  return [
    ...Object.values(parts(progress)),
    ...showOnDisk(progress),
    ...progress.transfers.slice(0, 1).map(showTransfer),
  ]
    .filter(Boolean)
    .join("; ");
}

export function progressLines(progress: Progress, width: number): string[] {
  const { counts, rates, time, limit } = parts(progress);
  const rows = Object.values(progress.counts).reduce((sum, count) => sum + count);
  const share = rows && 1 - progress.counts.pending / rows;
  const head = `${bar(share, width)} ${Math.floor(share * 100)}%`;
  const fitted = (first: string, second: string): string[] =>
    first.length + second.length + 2 <= width ? [`${first}  ${second}`] : [first, second];
  const loads = progress.channels.join(" ");
  const most = Math.max(...progress.channels, 1);
  const sparks = progress.channels.map((requests) => "·▁▂▃▄▅▆▇"[Math.ceil((requests / most) * 7)]).join("");
  return [
    ...fitted(head, counts),
    ...fitted(rates, time),
    ...(limit ? [limit] : []),
    ...showOnDisk(progress),
    `requests by channel: ${loads.length + 21 <= width ? loads : sparks}`,
    ...progress.transfers.slice(0, SHOWN_TRANSFERS).map((transfer) => `  ${showTransfer(transfer)}`),
  ];
}

/** The listeners of `--verbose`. */
export function requestLines(tell: (line: string) => void): {
  [Name in "getting" | "done"]: (event: RunEvents[Name]) => void;
} {
  return {
    getting: ({ worker, url }) => tell(`getting ${worker} ${url}`),
    done: ({ worker, url, outcome }) => tell(`done ${worker} ${url} ${outcome}`),
  };
}
