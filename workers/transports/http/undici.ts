/** undici on a socket of ours. All that relies on its insides is here, which is why its version is pinned. */

import { createRequire } from "node:module";
import type { OnReadOpts, Socket } from "node:net";
import type { Client, Dispatcher } from "undici";
import { codeOf } from "../../../src/model/errors.js";
import { type Fields, MAX_HEADER_BYTES, type Parser, type ParserListener } from "./parser.js";

// undici's index would also load fetch, WebSocket and caches, which takes longer than a short run.
const UndiciClient = createRequire(import.meta.url)("undici/lib/dispatcher/client.js") as typeof Client;

/** A download has its own deadlines, and the lane decides how long a connection is kept. */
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

export class UndiciParser implements Parser {
  readonly keepsAlive = true;
  readonly onread: OnReadOpts | undefined;
  #socket: Socket | undefined;
  #client: Client | undefined;
  #chunk: Buffer | null = null;
  #inHead = false;
  #paused = false;

  /** With `borrows`, the socket reads into the thread's buffer. Node cannot do that for TLS inside another socket. */
  constructor(borrows: boolean) {
    if (borrows) this.onread = { buffer: received, callback: (length) => this.#offer(received.subarray(0, length)) };
  }

  get(socket: Socket, path: string, headers: Record<string, string>, listener: ParserListener): void {
    this.#socket = socket;
    this.#inHead = true;
    this.#client ??= this.#adopt(socket);
    this.#client.dispatch({ method: "GET", path, headers }, this.#handlerFor(listener, socket));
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
    if (!this.onread) setImmediate(() => this.#socket?.emit("readable"));
  }

  close(): void {
    // undici would send an aborted request again on a new connection; a destroyed client cannot.
    this.#client?.destroy(CLOSED, () => {});
    this.#client = undefined;
  }

  /** undici keeps the pieces of a head until that is whole, so a chunk that may end inside one is copied. */
  #offer(chunk: Buffer): boolean {
    this.#chunk = this.#inHead && !endsHead(chunk) ? Buffer.from(chunk) : chunk;
    this.#socket?.emit("readable");
    this.#chunk = null;
    return true;
  }

  /** undici calls `read` whenever the socket says `readable`. Only the stream itself calls it with a size. */
  #adopt(socket: Socket): Client {
    const read = socket.read.bind(socket);
    socket.read = (size) => {
      if (size !== undefined) return read(size);
      if (!this.onread) return this.#paused ? null : read();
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

  #handlerFor(listener: ParserListener, socket: Socket): Dispatcher.DispatchHandler {
    const handler = {
      onConnect: (abort: () => void): void => void (listener.mayWrite() || abort()),
      onRequestSent: (): void => listener.written(),
      onHeaders: (status: number, raw: Buffer[]): boolean => {
        this.#inHead = status < 200;
        if (status >= 200) listener.head(status, toFields(raw));
        return true;
      },
      onData: (chunk: Buffer): boolean => {
        listener.data(chunk);
        return true;
      },
      // undici takes a reset for the end of a body of undeclared length.
      onComplete: (): void => (socket.errored ? listener.broken(socket.errored, false) : listener.complete()),
      onError: (error: Error): void => listener.broken(error, isMalformed(error, this.#inHead)),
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
function toFields(raw: Buffer[]): Fields {
  const fields: Fields = new Map();
  const [first, last] = [raw[0], raw.at(-1)];
  if (!first || !last) return fields;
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
    const values = fields.get(name);
    if (values) values.push(value);
    else fields.set(name, [value]);
  }
  return fields;
}

/** Whether a lenient parser might read what undici would not. It reports some faults in a head as a wrong length. */
function isMalformed(error: Error, inHead: boolean): boolean {
  if (error.name === "HTTPParserError") return inHead || !/EOF/.test(codeOf(error) + error.message);
  return inHead && (error.message === "bad response" || codeOf(error) === "UND_ERR_RES_CONTENT_LENGTH_MISMATCH");
}
