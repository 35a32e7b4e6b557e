/** One HTML page about a folder's runs. It names hosts and no URLs, so it shows no query and no password. */
import { basename, resolve } from "node:path";
import type { Database } from "../../frontier/db/database.js";
import { readFact, requireRun } from "../../frontier/db/folder.js";
import { extremes, type HostHistory, hostHistories, rowsByWorker, timeline } from "../../frontier/queries/report.js";
import { topErrors } from "../../frontier/queries/status.js";
import { readTotals } from "../../frontier/tables/results.js";
import { STATUSES } from "../../model/result.js";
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

export async function report(output: string): Promise<string> {
  const db = requireRun(output);
  try {
    const totals = readTotals(db);
    return page(`politeget: ${basename(resolve(output))}`, [
      html`<p>Written ${showTime(Date.now() / 1000)} UTC by politeget ${VERSION}</p>`,
      figures([
        ...STATUSES.map((name): [string, string] => [name, showCount(totals[name])]),
        ["stored", showBytes(totals.bytes)],
      ]),
      throughput(db),
      politeness(db),
      errors(db),
      html`<h2>Slowest hosts</h2>${hostTable(hostHistories(db, "slowest", SHOWN.slowest))}`,
      workers(db),
    ]);
  } finally {
    db.close();
  }
}

function throughput(db: Database): Markup {
  const { step, moments } = timeline(db, SHOWN.moments);
  const [first, last] = [moments[0]?.second, moments.at(-1)?.second];
  if (!first || !last) return html`<h2>Throughput</h2><p>Nothing has been fetched yet.</p>`;
  const ends: [string, string] = [showTime(first), showTime(last + step)];
  const bars = (values: (moment: (typeof moments)[number]) => Bar["values"], show: (value: number) => string): Bar[] =>
    moments.map((moment) => {
      const rates = values(moment).map(([kind, sum]): [string, number] => [kind, sum / step]);
      return {
        at: (moment.second - first) / step,
        values: rates,
        title: `${showTime(moment.second)}: ${rates.map(([, rate]) => show(rate)).join(" + ")}`,
      };
    });
  return html`<h2>Throughput</h2><div class="pair">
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
  return html`<h2>Politeness</h2><p>${rule ?? ""} Gaps are between the moments that requests were written.</p>
${figures([
  ["hosts asked", showCount(hosts)],
  ["least gap to one host", showGap(leastGap)],
  ["most at once to one address", String(peak ?? "–")],
])}
${hostTable(hostHistories(db, "busiest", SHOWN.busiest))}`;
}

function hostTable(hosts: HostHistory[]): Markup {
  const rows = hosts.map(({ host, address, rows, requests, meanTime, leastGap, peak }) => [
    host,
    address ?? "",
    showCount(rows),
    showCount(requests),
    showSeconds(meanTime / 1000),
    showGap(leastGap),
    peak,
  ]);
  return table(["Host", "Address", "Rows", "Requests", "Mean time", "Least gap", "Most at once"], rows, [0, 1]);
}

function errors(db: Database): Markup {
  const rows = topErrors(db, SHOWN.errors, SHOWN.hostsOfError).map(({ error, http_status, rows, hosts }) => [
    `${error} ${http_status ?? ""}`,
    showCount(rows),
    hosts.map((host) => `${host.host} (${showCount(host.rows)})`).join(", "),
  ]);
  return html`<h2>Errors</h2>${rows.length > 0 ? table(["Error", "Rows", "Hosts with the most"], rows, [0, 2]) : html`<p>None.</p>`}`;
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
