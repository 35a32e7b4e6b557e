/** One request through Node's lenient parser, for a host whose answers undici rejects. The connection is not kept. */
import { request } from "node:http";
import type { Socket } from "node:net";
import type { Attempt } from "../attempt.js";
import { type Exchange, MAX_HEADER_BYTES } from "./exchange.js";

export function requestLeniently(exchange: Exchange, attempt: Attempt, socket: Socket): void {
  if (!attempt.mayGoOn()) return;
  const { path, headers } = exchange;
  const broken = (error: Error): void => exchange.broken(error, false);
  const parser = { insecureHTTPParser: true, maxHeaderSize: MAX_HEADER_BYTES };
  const asking = request({ path, headers, createConnection: () => socket, ...parser });
  asking.maxHeadersCount = 0;
  let whole = (): boolean => false;
  asking.on("finish", () => attempt.phase === "connecting" && attempt.written());
  // Bytes after the end of the body are an error to the parser, and nothing to us.
  asking.on("error", (error) => whole() || broken(error));
  asking.on("response", (response) => {
    whole = () => response.complete && !(socket.errored && "syscall" in socket.errored);
    attempt.valve = response;
    exchange.head(response.statusCode ?? 0, new Map(Object.entries(response.headersDistinct) as [string, string[]][]));
    response.on("data", (chunk: Buffer) => exchange.data(chunk));
    response.on("end", () => exchange.end());
    response.on("error", broken);
  });
  asking.end();
}
