/** The HTTP/1.1 transport: one connection to one origin. */

import { Socket } from "node:net";
import type { Outcome } from "../../../src/model/outcome.js";
import { isSocks } from "../../../src/model/proxy.js";
import type { Request } from "../../../src/model/request.js";
import { basicLogin } from "../../../src/model/urls.js";
import type { PartialFile } from "../../../src/store/temp-files.js";
import { originWithLogin, type Receiver, type Transport, targetOf } from "../transport.js";
import { needsSameVersion } from "./answer.js";
import { Exchange } from "./exchange.js";
import type { Parser } from "./parser.js";
import { openSocket, proxyLogin } from "./socket.js";
import { UndiciParser } from "./undici.js";

export class HttpTransport implements Transport {
  readonly #origin: URL;
  readonly #userAgent: string;
  /** What every request on this connection has, and what stands before its target. */
  readonly #headers: Record<string, string>;
  readonly #prefix: string = "";
  #parser: Parser | undefined;
  #socket: Socket | undefined;
  #idle = false;

  constructor(first: Request, userAgent: string) {
    const origin = originWithLogin(first);
    const { proxy } = first.options;
    this.#origin = origin;
    this.#userAgent = userAgent;
    this.#headers = { host: origin.host, "user-agent": userAgent, accept: "*/*", "accept-encoding": "identity" };
    if (origin.username || origin.password) this.#headers.authorization = basicLogin(origin);
    if (proxy && !isSocks(proxy) && origin.protocol === "http:") {
      this.#prefix = origin.origin;
      Object.assign(this.#headers, proxyLogin(new URL(proxy)));
    }
  }

  get reusable(): boolean {
    return this.#idle && this.#socket?.destroyed === false;
  }

  async send(request: Request, partial: PartialFile | undefined, receiver: Receiver): Promise<void> {
    const reused = this.#idle;
    this.#idle = false;
    if (!reused) {
      const refusal = await this.#connect(request, receiver);
      if (refusal || receiver.ended) return refusal && receiver.abort(refusal);
    }
    const [socket, parser] = [this.#socket as Socket, this.#parser as Parser];
    const exchange = new Exchange(request, partial, receiver, socket, reused, () => {
      this.#idle = parser.keepsAlive;
    });
    parser.get(socket, this.#prefix + targetOf(request), this.#headersFor(request, partial), exchange);
  }

  pause(): void {
    this.#parser?.pause();
  }

  resume(): void {
    this.#parser?.resume();
  }

  close(): void {
    this.#idle = false;
    this.#parser?.close();
    this.#socket?.destroy();
  }

  async #connect(request: Request, receiver: Receiver): Promise<Outcome | undefined> {
    const parser = request.lenient
      ? new (await import("./lenient.js")).LenientParser()
      : new UndiciParser(!request.options.proxy);
    const own = (socket: Socket): void => {
      this.#socket = socket;
      if (receiver.ended) socket.destroy();
    };
    this.#parser = parser;
    const opened = await openSocket(request, this.#origin, {
      own,
      connected: (roundTrip) => receiver.connected(roundTrip),
      onread: this.#parser.onread,
      userAgent: this.#userAgent,
    });
    return opened instanceof Socket ? undefined : opened;
  }

  #headersFor(request: Request, partial: PartialFile | undefined): Record<string, string> {
    const { kind, options } = request;
    const previous = kind === "file" || kind === "list" ? options.previous : undefined;
    if (!options.headers && !partial && !previous) return this.#headers;
    return {
      ...this.#headers,
      ...options.headers,
      ...(partial && { range: `bytes=${partial.bytes}-${partial.until ? partial.until - 1 : ""}` }),
      ...(partial?.validator && needsSameVersion(request, partial) && { "if-range": partial.validator }),
      ...(previous?.etag && { "if-none-match": previous.etag }),
      ...(previous?.lastModified && { "if-modified-since": previous.lastModified }),
    };
  }
}
