/** The process of the simulated web. It listens on loopback only, and ends with its parent. */
import { once } from "node:events";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { startNameServer } from "./name-server.js";
import { type Arrival, arrival, gaps, PeakCounter } from "./politeness-meter.js";
import type { Site } from "./sites.js";
import type { Observed, WebAddresses, WebPlan } from "./web.js";

process.on("disconnect", () => process.exit());
// A terminal's Ctrl-C reaches us too, and the parent is the one to act on it.
process.on("SIGINT", () => {});
const [{ sites, fileSize, file, oneAddress, tls, pause }] = (await once(process, "message")) as [WebPlan];
const body = file ? Buffer.from(file, "base64") : Buffer.alloc(fileSize, "polite");
const byName = new Map(sites.map((site) => [site.name, site]));

let arrivals = new Map<Site, Arrival[]>();
let counters = new Map<string, PeakCounter>();
let span = { first: Infinity, last: 0, answers: 0 };

const answer: RequestListener = (request, response) => {
  const site = byName.get(request.headers.host?.replace(/:\d+$/, "") ?? "");
  if (!site) return void response.writeHead(404).end();
  const seen = arrival();
  const address = request.socket.localAddress as string;
  const counter = counters.get(address) ?? new PeakCounter();
  const leave = counters.set(address, counter) && counter.enter();
  (arrivals.get(site) ?? arrivals.set(site, []).get(site))?.push(seen);
  span.first = Math.min(span.first, seen.at);
  response.on("close", leave);
  if (site.latency === null) return;
  const finish = (rest: Buffer): void => {
    leave();
    span.last = performance.now();
    span.answers++;
    response.end(rest);
  };
  setTimeout(() => {
    if (pause === undefined) return finish(body);
    response.writeHead(200, { "content-length": fileSize, "accept-ranges": "bytes", etag: '"polite"' });
    response.write(body.subarray(0, fileSize >> 1));
    setTimeout(finish, pause, body.subarray(fileSize >> 1));
  }, site.latency);
};
const web = tls ? createHttpsServer(tls, answer) : createHttpServer(answer);
web.keepAliveTimeout = 60_000;

async function listen(address: string, port: number): Promise<number> {
  const server = createServer({ noDelay: true }, (socket) => web.emit("connection", socket));
  await once(server.listen({ host: address, port }), "listening");
  return (server.address() as AddressInfo).port;
}

const numbered = (server: number): string =>
  `127.${2 + Math.floor(server / 62_500)}.${Math.floor(server / 250) % 250}.${1 + (server % 250)}`;

// macOS has no loopback address but 127.0.0.1.
const hasMany = !oneAddress && (await listen("127.1.0.1", 0).then(Boolean, () => false));
const addressOf = (site: Site): string => (hasMany ? numbered(site.server) : "127.0.0.1");
const port = await listen("127.0.0.1", 0);
if (hasMany) await Promise.all([...new Set(sites.map(addressOf))].map((address) => listen(address, port)));
const { server: dnsServer } = await startNameServer((name) =>
  byName.has(name) ? addressOf(byName.get(name) as Site) : undefined,
);
process.send?.({ port, dnsServer, addresses: sites.map(addressOf) } satisfies WebAddresses);

process.on("message", ({ delays, cap }: { delays: number[]; cap: number }) => {
  const hostGaps = sites.map((site) => gaps(arrivals.get(site) ?? []));
  const peaks = [...counters.values()].map(({ peak }) => peak);
  const tooSoon = hostGaps.reduce(
    (sum, own, index) => sum + own.filter((gap) => gap < (delays[index] as number)).length,
    0,
  );
  const leastGap = hostGaps.flat().reduce((least, gap) => Math.min(least, gap), Infinity);
  process.send?.({
    answers: span.answers,
    span: Math.max(span.last - span.first, 0),
    startedAt: performance.timeOrigin + span.first,
    leastGap: leastGap < Infinity ? leastGap : null,
    peak: Math.max(...peaks, 0),
    broken: tooSoon + peaks.filter((peak) => peak > cap).length,
  } satisfies Observed);
  [arrivals, counters, span] = [new Map(), new Map(), { first: Infinity, last: 0, answers: 0 }];
});
