/** One HTTP/1.1 connection, driven by undici. It never reconnects: a request that the channel did not see is never sent. */
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import type { Client, Dispatcher } from "undici";
import { codeOf } from "../../src/errors.js";
import type { Attempt, Connection, Valve } from "../attempt.js";
import { Exchange, type Headers, MAX_HEADER_BYTES } from "./exchange.js";
import { openSocket } from "./socket.js";

// undici's index would also load fetch, WebSocket and caches, which takes longer than a short run.
const UndiciClient = createRequire(import.meta.url)("undici/lib/dispatcher/client.js") as typeof Client;

/** The attempt has its own deadlines, and the line decides how long a connection is kept. */
const CLIENT_OPTIONS = {
  headersTimeout: 0,
  bodyTimeout: 0,
  keepAliveTimeout: 600_000,
  keepAliveTimeoutThreshold: 500,
  maxHeaderSize: MAX_HEADER_BYTES,
};

/** undici reads nothing but the scheme from it, since we give it the socket and the Host header. */
const ORIGIN = new URL("http://pinned.invalid");

export class HttpConnection implements Connection, Valve {
  #socket: Socket | undefined;
  #client: Client | undefined;
  #idle = false;
  #paused = false;

  get reusable(): boolean {
    return this.#idle && this.#socket?.destroyed === false;
  }

  async request(attempt: Attempt, url: URL): Promise<void> {
    const reused = this.#idle;
    this.#idle = false;
    const socket = this.#socket ?? (await openSocket(attempt, url, (opened) => (this.#socket = opened)));
    if (!socket || attempt.ended) return;
    const exchange = new Exchange(attempt, url, socket, reused);
    if (attempt.order.sloppy) return (await import("./lenient.js")).requestLeniently(exchange, attempt, socket);
    attempt.valve = this;
    this.#client ??= this.#adopt(socket);
    const { path, headers } = exchange;
    this.#client.dispatch({ method: "GET", path, headers }, this.#handlerFor(exchange, attempt, socket));
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    // Not at once: the parser may be what called us.
    setImmediate(() => this.#socket?.emit("readable"));
  }

  close(): void {
    this.#idle = false;
    // undici would send an aborted request again on a new connection; a destroyed client cannot.
    this.#client?.destroy(null, () => {});
    this.#socket?.destroy();
    this.#client = undefined;
  }

  #adopt(socket: Socket): Client {
    // Pausing undici's parser is not safe near the end of a body, so a pause just gives it nothing to read.
    const read = socket.read.bind(socket);
    socket.read = (size) => (this.#paused && size !== 0 ? null : read(size));
    let given = false;
    return new UndiciClient(ORIGIN, {
      ...CLIENT_OPTIONS,
      connect: (_, callback) => {
        const first = !given;
        given = true;
        queueMicrotask(() => (first ? callback(null, socket) : callback(new Error("the connection is closed"), null)));
      },
    });
  }

  #handlerFor(exchange: Exchange, attempt: Attempt, socket: Socket): Dispatcher.DispatchHandler {
    const handler = {
      onConnect: (abort: () => void): void => void (attempt.mayGoOn() || abort()),
      onRequestSent: (): void => attempt.written(),
      onHeaders: (status: number, raw: Buffer[]): boolean => {
        if (status >= 200) exchange.head(status, toHeaders(raw));
        return true;
      },
      onData: (chunk: Buffer): boolean => {
        exchange.data(chunk);
        return true;
      },
      onComplete: (): void => {
        // undici takes a reset for the end of a body of undeclared length.
        if (socket.errored) return exchange.broken(socket.errored, false);
        this.#idle = !attempt.ended;
        exchange.end();
      },
      onError: (error: Error): void => exchange.broken(error, isSloppiness(error, attempt)),
    };
    return handler;
  }
}

function toHeaders(raw: Buffer[]): Headers {
  const headers: Headers = new Map();
  for (let index = 0; index < raw.length; index += 2) {
    const name = (raw[index] as Buffer).toString("latin1").toLowerCase();
    const value = raw[index + 1]?.toString("latin1").trim() ?? "";
    const values = headers.get(name);
    if (values) values.push(value);
    else headers.set(name, [value]);
  }
  return headers;
}

/** Whether a lenient parser might read what undici would not. It reports some faults in a head as a wrong length. */
function isSloppiness(error: Error, attempt: Attempt): boolean {
  const inHead = attempt.phase === "waiting";
  if (error.name === "HTTPParserError") return inHead || !/EOF/.test(codeOf(error) + error.message);
  return inHead && (error.message === "bad response" || codeOf(error) === "UND_ERR_RES_CONTENT_LENGTH_MISMATCH");
}
