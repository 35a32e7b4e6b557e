/** One HTML page about a folder's runs. It names hosts and no URLs, so it shows no query and no password. */

import { basename, resolve } from "node:path";
import type { Database } from "../../frontier/db/database.js";
import { readFact, requireRun } from "../../frontier/db/folder.js";
import {
  countOptOuts,
  extremes,
  type HostHistory,
  hostHistories,
  hostHistory,
  rowsByWorker,
  timeline,
} from "../../frontier/queries/report.js";
import { countErrors, hostTotals, type KnownHost, requireHost } from "../../frontier/queries/status.js";
import { readTotals } from "../../frontier/tables/results.js";
import { UsageError } from "../../model/errors.js";
import { STATUSES, type Totals } from "../../model/result.js";
import { signalIn } from "../../robots/opt-outs.js";
import { plural, showBytes, showCount, showSeconds } from "../../runtime/units.js";
import { VERSION } from "../../runtime/version.js";
import { type Bar, chart } from "./chart.js";
import { html, type Markup, table } from "./markup.js";
import { figures, page } from "./page.js";

const SHOWN = { moments: 120, errors: 30, hostsOfError: 5, busiest: 25, slowest: 10, channels: 64 };

const showTime = (second: number): string => new Date(second * 1000).toISOString().slice(0, 19).replace("T", " ");
const showRate = (rate: number): string => (rate < 10 ? String(Number(rate.toFixed(2))) : showCount(rate));

/** Rounded down, so that it never claims a longer gap than there was. */
const showGap = (gap: number | null): string => (gap === null || gap < 0 ? "–" : `${showCount(Math.floor(gap))} ms`);

const showDelays = (delays: HostHistory["delays"]): string =>
  delays ? [...new Set(delays)].map((delay) => showSeconds(delay / 1000)).join(" to ") : "–";

const LEGEND =
  "Gaps are between the moments that requests were written. A delay that was changed shows as a range. " +
  "A host has its own pace if it has earned a shorter gap than its delay (--min-delay), or has asked for a longer one. " +
  "With --min-delay some requests go in pairs, so the least gap can be shorter than the pace.";

export interface ReportOptions {
  /** A page for this host's owner, which names no other host and not the folder. */
  host?: string | undefined;
  /** Shows some of the pictures with their captions, and those that repeat most. */
  images?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export async function report(output: string, { host, images, signal }: ReportOptions = {}): Promise<string> {
  if (images && host !== undefined)
    throw new UsageError("--images cannot work with --host, whose page shows nothing of other hosts");
  const db = requireRun(output);
  try {
    if (host !== undefined) return hostPage(db, requireHost(db, host));
    return folderPage(db, output, images ? await (await import("./pictures.js")).pictures(db, output, signal) : html``);
  } finally {
    db.close();
  }
}

function folderPage(db: Database, output: string, pictures: Markup): string {
  return page(`politeget: ${basename(resolve(output))}`, [
    head(readTotals(db)),
    pictures,
    throughput(db),
    politeness(db),
    errors(db),
    optOuts(db),
    html`<h2>Slowest hosts</h2>${hostTable(hostHistories(db, "slowest", SHOWN.slowest))}`,
    workers(db),
  ]);
}

function hostPage(db: Database, { id, name }: KnownHost): string {
  const history = hostHistory(db, id);
  const asked = history
    ? html`<p>${LEGEND} Most at once counts all requests to the host's address.</p>${hostTable([history])}`
    : html`<p>It has had no request.</p>`;
  return page(`politeget: ${name}`, [
    head(hostTotals(db, id)),
    html`<h2>Politeness</h2>${asked}`,
    errors(db, id),
    optOuts(db, id),
  ]);
}

function head(totals: Totals): Markup {
  const counts = STATUSES.map((name): [string, string] => [name, showCount(totals[name])]);
  return html`<p>Written ${showTime(Date.now() / 1000)} UTC by politeget ${VERSION}</p>
${figures([...counts, ["stored", showBytes(totals.bytes)]])}`;
}

function throughput(db: Database): Markup {
  const { step, moments, end } = timeline(db, SHOWN.moments);
  if (!moments[0]) return html`<h2>Throughput</h2><p>Nothing has been fetched yet.</p>`;
  const ends: [string, string] = [showTime(moments[0].second - moments[0].slot * step), showTime(end)];
  const bars = (values: (moment: (typeof moments)[number]) => Bar["values"], show: (value: number) => string): Bar[] =>
    moments.map((moment) => {
      const rates = values(moment).map(([kind, sum]): [string, number] => [kind, sum / step]);
      return {
        at: moment.slot,
        values: rates,
        title: `${showTime(moment.second)}: ${rates.map(([, rate]) => show(rate)).join(" + ")}`,
      };
    });
  return html`<h2>Throughput</h2><p>The time between runs is left out.</p><div class="pair">
${chart(
  "URLs a second (failures in red)",
  bars(
    ({ ok, failed }) => [
      ["ok", ok],
      ["bad", failed],
    ],
    showRate,
  ),
  ends,
  showRate,
)}
${chart(
  "Bytes a second, counted as files finish",
  bars(({ bytes }) => [["ok", bytes]], showBytes),
  ends,
  showBytes,
)}</div>`;
}

function politeness(db: Database): Markup {
  const { hosts, leastGap, peak } = extremes(db);
  const limits = readFact(db, "limits");
  const rule =
    limits &&
    `The last run was set to ${showSeconds(limits.delay / 1000)} between requests to a host, unless it had a delay of its own, and at most ${plural(limits.perIp, "request")} at once to an address.`;
  return html`<h2>Politeness</h2><p>${rule ?? ""} ${LEGEND}</p>
${figures([
  ["hosts asked", showCount(hosts)],
  ["least gap to one host", showGap(leastGap)],
  ["most at once to one address", String(peak ?? "–")],
])}
${hostTable(hostHistories(db, "busiest", SHOWN.busiest))}`;
}

function hostTable(hosts: HostHistory[]): Markup {
  const rows = hosts.map(({ host, address, rows, requests, meanTime, leastGap, peak, delays, pace }) => [
    host,
    address ?? "",
    showCount(rows),
    showCount(requests),
    showSeconds(meanTime / 1000),
    showDelays(delays),
    showGap(pace),
    showGap(leastGap),
    peak,
  ]);
  return table(
    ["Host", "Address", "Rows", "Requests", "Mean time", "Delay set", "Own pace", "Least gap", "Most at once"],
    rows,
    [0, 1],
  );
}

function errors(db: Database, only?: number): Markup {
  const causes = countErrors(db, SHOWN.hostsOfError, only);
  const more =
    causes.length > SHOWN.errors ? html`<p>And ${plural(causes.length - SHOWN.errors, "more cause")}.</p>` : "";
  const rows = causes
    .slice(0, SHOWN.errors)
    .map(({ error, http_status, rows, hosts }) => [
      `${error} ${http_status ?? ""}`,
      showCount(rows),
      hosts.map((host) => `${host.host} (${showCount(host.rows)})`).join(", "),
    ]);
  return html`<h2>Errors</h2>${rows.length > 0 ? table(["Error", "Rows", "Hosts with the most"], rows, [0, 2]) : html`<p>None.</p>`}${more}`;
}

function optOuts(db: Database, only?: number): Markup {
  const rows = countOptOuts(db, only).map(([message, rows, hosts]) => [
    signalIn(message),
    showCount(rows),
    showCount(hosts),
  ]);
  return rows.length > 0
    ? html`<h2>Opt-outs</h2><p>These rows were left out.</p>${table(["Signal", "Rows", "Hosts"], rows)}`
    : html``;
}

function workers(db: Database): Markup {
  const channels = new Map<number, number[]>();
  for (const [name, rows] of rowsByWorker(db)) {
    const [channel, worker] = name.split("-").map(Number) as [number, number];
    channels.set(channel, Object.assign(channels.get(channel) ?? [], { [worker]: rows }));
  }
  const columns = Array.from(
    { length: Math.max(...[...channels.values()].map(({ length }) => length), 0) },
    (_, worker) => worker,
  );
  const rows = [...channels]
    .sort(([a], [b]) => a - b)
    .slice(0, SHOWN.channels)
    .map(([channel, counts]) => [
      `channel ${channel}`,
      showCount(counts.reduce((sum, count) => sum + count)),
      ...columns.map((worker) => showCount(counts[worker] ?? 0)),
    ]);
  const more =
    channels.size > SHOWN.channels ? html`<p>And ${plural(channels.size - SHOWN.channels, "more channel")}.</p>` : "";
  return html`<h2>Rows by channel and worker</h2>${table(["Channel", "Rows", ...columns.map((worker) => `Worker ${worker}`)], rows)}${more}`;
}
