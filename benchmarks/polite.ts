/** Time over the polite limit, on a skewed list of thousands of hosts. */
import { type ListOrder, type Site, sitesOf, skewedSizes, urlsOf } from "../src/commands/bench/sites.js";
import { runTrial } from "../src/commands/bench/trial.js";
import { type Observed, startWeb } from "../src/commands/bench/web.js";
import { simulate } from "../src/commands/plan/simulation.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { settle } from "../src/settings/settings.js";

const [DELAY, CAP, LATENCY] = [500, 4, 50];
const SIZES = skewedSizes(3000, 41);

async function fetchAll(sites: Site[], order: ListOrder): Promise<Observed & { limit: number }> {
  const web = await startWeb({ sites, fileSize: 8192 });
  const delays = sites.map(() => DELAY);
  try {
    // The dead hosts stay silent for longer than the live ones need, and are not tried again.
    await runTrial(urlsOf(sites, web.port, order), {
      delay: `${DELAY}ms`,
      timeout: "25s",
      retries: 0,
      dnsServer: web.dnsServer,
    });
    const seen = await web.look(delays, CAP);
    const wanted = sites.reduce((sum, { rows, latency }) => sum + (latency === null ? 0 : rows), 0);
    if (seen.answers !== wanted) throw new Error(`${seen.answers} answers for ${wanted} URLs`);
    return { ...seen, limit: web.limit(delays, CAP) };
  } finally {
    await web.close();
  }
}

export async function polite(): Promise<string[]> {
  const live = sitesOf(SIZES, { latency: LATENCY, slow: 1, dead: 0 });
  const rows = [["order", "seconds", "over the limit", "promises broken"]];
  let last = { span: 0, limit: 0 };
  for (const order of ["by host", "largest last", "shuffled"] as const) {
    const { span, limit, broken } = await fetchAll(live, order);
    rows.push([order, (span / 1000).toFixed(2), (span / limit).toFixed(3), String(broken)]);
    last = { span, limit };
  }
  const withDead = sitesOf(SIZES, { latency: LATENCY, slow: 1, dead: 0.05 }).map((site) =>
    site.latency === null ? { ...site, rows: 1 } : site,
  );
  const dead = await fetchAll(withDead, "shuffled");

  // These two would take many minutes, so they are worked out, with no overhead at all.
  const urls = SIZES.reduce((sum, size) => sum + size);
  const pausing = urls * (LATENCY + DELAY) - DELAY;
  const demands = live.map(({ name, server, rows }) => ({
    name,
    address: String(server),
    rows,
    requests: rows,
    firstDelay: DELAY,
    delay: DELAY,
    onCores: 0,
    cap: 1,
    latency: LATENCY,
  }));
  const { settings } = settle({ channels: 1, perIp: 1, lanes: 1 });
  const { all: oneAtATime } = await simulate(demands, settings, { transfer: 0, least: last.limit });
  return [
    `${showCount(urls)} URLs on ${showCount(SIZES.length)} hosts, delay ${DELAY} ms, latency ${LATENCY} ms, polite limit ${last.limit / 1000} s`,
    ...showTable(rows),
    `with ${withDead.filter(({ latency }) => latency === null).length} small hosts silent, the live ones take ${(dead.span / last.span).toFixed(3)} of that; promises broken: ${dead.broken}`,
    `a pause after every download takes ${(pausing / last.span).toFixed(0)} times as long (worked out)`,
    `one download at a time that skips cooling hosts takes ${(oneAtATime / last.span).toFixed(1)} times as long (simulated)`,
  ];
}
