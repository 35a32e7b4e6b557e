/** One HTTP/1.1 connection, driven by undici. It never reconnects: a request that the channel did not see is never sent. */
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import type { Client, Dispatcher } from "undici";
import { codeOf } from "../../../src/model/errors.js";
import type { Attempt, Connection, Valve } from "../../download.js";
import { Exchange, type Headers, MAX_HEADER_BYTES } from "./http.js";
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

/** One for all, since making an error with its stack costs more than closing the socket. */
const CLOSED = new Error("the connection is closed");

/** undici reads nothing but the scheme from it, since we give it the socket and the Host header. */
const ORIGIN = new URL("http://pinned.invalid");

/**
 * Every socket of the thread reads into this buffer, since a new one for each read keeps the garbage collector busy.
 * So a chunk is only borrowed: whoever needs it later makes a copy.
 */
const received = Buffer.allocUnsafeSlow(64 * 1024);

export class HttpConnection implements Connection, Valve {
  #socket: Socket | undefined;
  #client: Client | undefined;
  #attempt: Attempt | undefined;
  #chunk: Buffer | null = null;
  #borrows = false;
  #paused = false;
  #idle = false;

  get reusable(): boolean {
    return this.#idle && this.#socket?.destroyed === false;
  }

  async request(attempt: Attempt, url: URL): Promise<void> {
    const reused = this.#idle;
    this.#idle = false;
    this.#attempt = attempt;
    const socket = this.#socket ?? (await this.#open(attempt, url));
    if (!socket || attempt.ended) return;
    const exchange = new Exchange(attempt, url, socket, reused);
    if (attempt.order.sloppy) return (await import("./lenient.js")).requestLeniently(exchange, attempt, socket);
    attempt.valve = this;
    this.#client ??= this.#adopt(socket);
    const { path, headers } = exchange;
    this.#client.dispatch({ method: "GET", path, headers }, this.#handlerFor(exchange, attempt, socket));
  }

  /** Pausing undici's parser is not safe near the end of a body, so a pause just gives it nothing to read. */
  pause(): void {
    this.#paused = true;
    this.#socket?.pause();
  }

  resume(): void {
    this.#paused = false;
    this.#socket?.resume();
    // Not at once: the parser may be what called us.
    if (!this.#borrows) setImmediate(() => this.#socket?.emit("readable"));
  }

  close(): void {
    this.#idle = false;
    // undici would send an aborted request again on a new connection; a destroyed client cannot.
    this.#client?.destroy(CLOSED, () => {});
    this.#socket?.destroy();
    this.#client = undefined;
  }

  #open(attempt: Attempt, url: URL): Promise<Socket | undefined> {
    const { sloppy, task } = attempt.order;
    const callback = (length: number): boolean => this.#offer(received.subarray(0, length));
    const own = (socket: Socket): void => {
      this.#socket = socket;
    };
    this.#borrows = !sloppy && !task.proxy;
    return openSocket(attempt, url, { own, onread: this.#borrows ? { buffer: received, callback } : undefined });
  }

  /** undici keeps the pieces of a head until that is whole, so a chunk that may end inside one is copied. */
  #offer(chunk: Buffer): boolean {
    const isInHead = this.#attempt?.phase === "waiting" && !endsHead(chunk);
    this.#chunk = isInHead ? Buffer.from(chunk) : chunk;
    this.#socket?.emit("readable");
    this.#chunk = null;
    return true;
  }

  /** undici calls `read` whenever the socket says `readable`. Only the stream itself calls it with a size. */
  #adopt(socket: Socket): Client {
    const read = socket.read.bind(socket);
    socket.read = (size) => {
      if (size !== undefined) return read(size);
      if (!this.#borrows) return this.#paused ? null : read();
      const chunk = this.#chunk;
      this.#chunk = null;
      return chunk;
    };
    let given = false;
    return new UndiciClient(ORIGIN, {
      ...CLIENT_OPTIONS,
      connect: (_, callback) => {
        const first = !given;
        given = true;
        queueMicrotask(() => (first ? callback(null, socket) : callback(CLOSED, null)));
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
        this.#attempt = undefined;
        exchange.end();
      },
      onError: (error: Error): void => exchange.broken(error, isSloppiness(error, attempt)),
    };
    return handler;
  }
}

const END_OF_HEAD = Buffer.from("\r\n\r\n");

/** Whether it starts with `HTTP/1.x` and a final status, and has the end of that head. */
function endsHead(chunk: Buffer): boolean {
  return chunk[0] === 0x48 && chunk[4] === 0x2f && (chunk[9] ?? 0) > 0x31 && chunk.includes(END_OF_HEAD);
}

/** The pieces of a head usually lie in one chunk, which is then decoded in one call. */
function toHeaders(raw: Buffer[]): Headers {
  const headers: Headers = new Map();
  const [first, last] = [raw[0], raw.at(-1)];
  if (!first || !last) return headers;
  const { buffer, byteOffset: start } = first;
  const head =
    buffer === received.buffer && last.buffer === buffer
      ? received.toString("latin1", start, last.byteOffset + last.length)
      : "";
  const textOf = (piece: Buffer): string =>
    head && piece.buffer === buffer
      ? head.slice(piece.byteOffset - start, piece.byteOffset - start + piece.length)
      : piece.toString("latin1");
  for (let index = 0; index < raw.length; index += 2) {
    const name = textOf(raw[index] as Buffer).toLowerCase();
    const value = textOf(raw[index + 1] as Buffer).trim();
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
