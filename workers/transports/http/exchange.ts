/** One request and its answer, between the parser and the receiver. */

import type { Socket } from "node:net";
import { codeOf, messageOf } from "../../../src/model/errors.js";
import { again, failure, type Outcome } from "../../../src/model/outcome.js";
import type { Request } from "../../../src/model/request.js";
import type { PartialFile } from "../../../src/store/temp-files.js";
import type { Receiver } from "../transport.js";
import { readAnswer } from "./answer.js";
import type { Fields, ParserListener } from "./parser.js";

/** An error page is read to its end to keep the connection, unless it is long or slow. */
const UNWANTED = { bytes: 64 * 1024, time: 250 };

export class Exchange implements ParserListener {
  readonly #bytesBefore: number;
  #phase: "head" | "body" | "over" = "head";
  /** The outcome that is known while a body that nobody wants is still being read. */
  #early: { outcome: Outcome; bytes: number; timer: NodeJS.Timeout } | undefined;

  constructor(
    readonly request: Request,
    readonly partial: PartialFile | undefined,
    readonly receiver: Receiver,
    readonly socket: Socket,
    readonly reused: boolean,
    /** Says that the answer was read to its end. */
    readonly drained: () => void,
  ) {
    this.#bytesBefore = socket.bytesRead;
  }

  mayWrite(): boolean {
    return this.receiver.mayGoOn();
  }

  written(): void {
    this.receiver.written();
  }

  head(status: number, fields: Fields): void {
    const { receiver } = this;
    this.#phase = "body";
    try {
      const answer = readAnswer(this.request, this.partial, status, fields);
      if (!("kind" in answer)) receiver.head(answer);
      else this.#early = { outcome: answer, bytes: 0, timer: setTimeout(() => this.#finish(), UNWANTED.time) };
      // These have no body whatever their Content-Length says, and undici would wait for one or fail.
      if ((status === 204 || status === 304) && Number(fields.get("content-length")?.[0]) > 0) this.#finish();
    } catch (error) {
      receiver.crash(error);
    }
  }

  data(chunk: Buffer): void {
    if (this.#phase === "over") return;
    if (!this.#early) return this.receiver.data(chunk);
    this.#early.bytes += chunk.length;
    if (this.#early.bytes > UNWANTED.bytes) this.#finish();
  }

  complete(): void {
    if (this.#phase === "over" || this.receiver.ended) return;
    this.drained();
    this.#finish();
  }

  broken(error: Error, malformed: boolean): void {
    if (this.#phase === "over") return;
    if (this.#early) this.#finish();
    else this.receiver.abort(malformed ? again("malformed") : this.#failureOf(error));
  }

  #finish(): void {
    this.#phase = "over";
    if (!this.#early) return this.receiver.complete();
    clearTimeout(this.#early.timer);
    this.receiver.abort(this.#early.outcome);
  }

  #failureOf(error: Error): Outcome {
    const isParsing = error.name === "HTTPParserError" || /^HPE_|HEADERS_OVERFLOW/.test(codeOf(error));
    const cause = messageOf(error).slice(0, 200);
    if (this.#phase === "body") {
      return isParsing && !/EOF/.test(codeOf(error) + cause)
        ? failure("bad_response", `the body is not HTTP: ${cause}`)
        : failure("truncated", "the connection closed before the end of the body");
    }
    if (this.socket.bytesRead > this.#bytesBefore) {
      return failure(
        "bad_response",
        isParsing ? `the answer is not HTTP: ${cause}` : "the answer ends inside its headers",
      );
    }
    if (this.reused) return again("stale");
    return failure("connect_failed", "the server closed the connection without an answer", { unreached: "connect" });
  }
}
