/**
 * Servers of several kinds, one on each address, as a process of its own. It listens on every address, so it belongs in a
 * network namespace. Each message from its parent asks what the servers have seen since the last one.
 */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

export interface Seen {
  requests: number;
  refused: number;
  /** The largest share of any two seconds that a server with one worker has spent on us. */
  busiest: number;
}

interface Kind {
  workers: number;
  /** The median time of an answer, in milliseconds, and that of a cache miss, which three answers in ten are. */
  time: number;
  missTime?: number;
  perSecond?: number;
}

const CDN: Kind = { workers: Infinity, time: 25 };
const CACHE: Kind = { workers: Infinity, time: 5, missTime: 100 };
const LIMITED: Kind = { workers: Infinity, time: 5, perSecond: 10 };
const oneWorker = (time: number): Kind => ({ workers: 1, time });

/** By the host's rank in size, and then round again. */
const KINDS = [CDN, CACHE, LIMITED, oneWorker(20), { workers: 8, time: 40 }, oneWorker(40), CDN, oneWorker(80)];
const [BURST, WINDOW] = [10, 2000];
const BODY = Buffer.alloc(16_384, "polite");

/** Log-normal, and the same for one URL in every run. */
function timeFor(url: string, { time, missTime = time }: Kind): number {
  const bytes = createHash("sha256").update(url).digest();
  const draw = (index: number): number => (bytes.readUInt32LE(4 * index) + 0.5) / 2 ** 32;
  const normal = Math.sqrt(-2 * Math.log(draw(0))) * Math.cos(2 * Math.PI * draw(1));
  return (draw(2) < 0.3 ? missTime : time) * Math.exp(0.3 * normal);
}

class Server {
  readonly work: [start: number, end: number][] = [];
  #tokens = BURST;
  #askedAt = 0;

  constructor(readonly kind: Kind) {}

  /** When the answer is ready; undefined if the request is refused. */
  accept(url: string, now: number): number | undefined {
    const { workers, perSecond } = this.kind;
    if (perSecond) {
      this.#tokens = Math.min(this.#tokens + ((now - this.#askedAt) * perSecond) / 1000, BURST);
      this.#askedAt = now;
      if (this.#tokens < 1) return undefined;
      this.#tokens--;
    }
    const ends = this.work.map(([, end]) => end).filter((end) => end > now);
    const start = ends.sort((a, b) => b - a)[workers - 1] ?? now;
    const end = start + timeFor(url, this.kind);
    this.work.push([start, end]);
    return end;
  }

  /** The busiest window starts with an answer. */
  get busiest(): number {
    const busyFrom = (from: number): number =>
      this.work.reduce(
        (sum, [start, end]) => sum + Math.max(Math.min(end, from + WINDOW) - Math.max(start, from), 0),
        0,
      );
    return Math.max(0, ...this.work.map(([start]) => busyFrom(start))) / WINDOW;
  }
}

const servers = new Map<number, Server>();
let [requests, refused] = [0, 0];

const web = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, ({ url = "" }, response) => {
  const rank = Number(url.split("/")[1]);
  const server = servers.get(rank) ?? new Server(KINDS[rank % KINDS.length] as Kind);
  servers.set(rank, server);
  const now = performance.now();
  const readyAt = server.accept(url, now);
  requests++;
  if (readyAt !== undefined) return void setTimeout(() => response.end(BODY), readyAt - now);
  refused++;
  response.writeHead(429).end();
});
await once(web.listen({ port: 8080, host: "0.0.0.0", backlog: 4096 }), "listening");

process.on("disconnect", () => process.exit());
process.on("message", () => {
  const small = [...servers.values()].filter(({ kind }) => kind.workers === 1);
  process.send?.({ requests, refused, busiest: Math.max(0, ...small.map(({ busiest }) => busiest)) } satisfies Seen);
  servers.clear();
  [requests, refused] = [0, 0];
});
process.send?.("listening");
