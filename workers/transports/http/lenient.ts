/** The parser for a host whose answers undici rejects: the head is repaired, and Node's lenient parser reads the rest. */

import { type IncomingMessage, request } from "node:http";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { isSystemError } from "../../../src/model/errors.js";
import { type Fields, MAX_HEADER_BYTES, type Parser, type ParserListener } from "./parser.js";
import { repairHead } from "./repair.js";

const END_OF_HEAD = /\n\r?\n/g;

export class LenientParser implements Parser {
  readonly keepsAlive = false;
  #response: IncomingMessage | undefined;

  get(socket: Socket, path: string, headers: Record<string, string>, listener: ParserListener): void {
    if (!listener.mayWrite()) return;
    const broken = (error: Error): void => listener.broken(error, false);
    const parser = { insecureHTTPParser: true, maxHeaderSize: 2 * MAX_HEADER_BYTES };
    const asking = request({ path, headers, createConnection: () => repaired(socket), ...parser });
    const isWhole = (): boolean => this.#response?.complete === true && !isSystemError(socket.errored);
    asking.maxHeadersCount = 0;
    asking.on("finish", () => this.#response ?? listener.written());
    // Bytes after the end of the body are an error to the parser, and nothing to us.
    asking.on("error", (error) => isWhole() || broken(error));
    asking.on("response", (response) => {
      this.#response = response;
      listener.head(response.statusCode ?? 0, new Map(Object.entries(response.headersDistinct)) as Fields);
      response.on("data", (chunk: Buffer) => listener.data(chunk));
      response.on("end", () => listener.complete()).on("error", broken);
    });
    asking.end();
  }

  pause(): void {
    this.#response?.pause();
  }

  resume(): void {
    this.#response?.resume();
  }

  close(): void {}
}

/** The socket, with the head of its answer repaired. What cannot be repaired passes as it is. */
function repaired(socket: Socket): Duplex {
  const stream = new Duplex({
    read: () => void socket.resume(),
    write: (chunk: Buffer, _, done) => void socket.write(chunk, done),
  });
  let held: string | undefined = "";
  const pass = (text: string): void => {
    held = undefined;
    stream.push(text, "latin1");
  };
  socket.on("data", (chunk: Buffer) => {
    if (held === undefined) return void (stream.push(chunk) || socket.pause());
    END_OF_HEAD.lastIndex = Math.max(held.length - 2, 0);
    held += chunk.toString("latin1");
    while (END_OF_HEAD.test(held)) {
      const rest = held.slice(END_OF_HEAD.lastIndex);
      const head = repairHead(held.slice(0, END_OF_HEAD.lastIndex));
      if (head !== "") return pass(head === undefined ? held : head + rest);
      held = rest;
      END_OF_HEAD.lastIndex = 0;
    }
    if (held.length > MAX_HEADER_BYTES) pass(held);
  });
  socket.on("end", () => {
    if (held) pass(held);
    stream.push(null);
  });
  socket.on("error", (error) => stream.destroy(error));
  return stream;
}
