/** What to send for a task, and what the answer means. It is the same for both parsers. */
import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { codeOf, messageOf } from "../../../src/model/errors.js";
import { basicLogin } from "../../../src/model/urls.js";
import type { Outcome, Request } from "../../../src/pool/messages.js";
import { now } from "../../../src/runtime/clock.js";
import type { Partial } from "../../../src/store/temp-files.js";
import type { Attempt } from "../../download.js";
import { type Coding, codingsOf } from "../../response/codings.js";
import { Body } from "../../response/file.js";
import { forbidsUse, RobotsReader } from "../../response/robots.js";
import { escapeRawBytes, parseRange, retryAfter, suggestedName, validatorOf } from "./fields.js";
import { proxyLogin, refuseProxyLogin } from "./socket.js";

/** By lower-case name. Values are latin1. */
export type Headers = Map<string, string[]>;

/** Browsers take 256 KiB. */
export const MAX_HEADER_BYTES = 320 * 1024;

/** An error page is read to its end to keep the connection, unless it is long or slow. */
const UNWANTED = { bytes: 64 * 1024, time: 250 };

/** Longer values are not recorded: they would be in every result. */
const LONGEST_FIELD = 1024;

const REDIRECTS = new Set([300, 301, 302, 303, 307, 308]);

interface Sink {
  write(chunk: Buffer): void;
  end(): void;
}

export class Exchange {
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly #attempt: Attempt;
  readonly #socket: Socket;
  readonly #reused: boolean;
  readonly #bytesBefore: number;
  readonly #partial: Partial | undefined;
  #sink: Sink | undefined;

  constructor(attempt: Attempt, url: URL, socket: Socket, reused: boolean) {
    const { task } = attempt.order;
    this.#attempt = attempt;
    this.#socket = socket;
    this.#reused = reused;
    this.#bytesBefore = socket.bytesRead;
    const forwarded = task.proxy !== undefined && url.protocol === "http:";
    // As it is written: `URL` would escape characters that a signature covers.
    const target = task.url.slice(task.url.indexOf("/", url.protocol.length + 2));
    this.path = forwarded ? url.origin + target : target;
    const userAgent = attempt.desk.settings.userAgent;
    const headers: Record<string, string> = {
      host: url.host,
      "user-agent": userAgent,
      accept: "*/*",
      "accept-encoding": "identity",
    };
    if (url.username || url.password) headers.authorization = basicLogin(url);
    if (forwarded) Object.assign(headers, proxyLogin(new URL(task.proxy as string)));
    this.headers = Object.assign(headers, task.headers);
    if (task.purpose) return;

    this.#partial = task.resume && !headers.range ? attempt.desk.scratch.findPartial(task.id) : undefined;
    if (this.#partial) {
      headers.range = `bytes=${this.#partial.bytes}-`;
      headers["if-range"] = this.#partial.validator;
    }
    if (task.previous?.etag) headers["if-none-match"] = task.previous.etag;
    if (task.previous?.lastModified) headers["if-modified-since"] = task.previous.lastModified;
  }

  head(status: number, headers: Headers): void {
    const attempt = this.#attempt;
    if (attempt.ended) return;
    const field = (name: string): string | undefined => {
      const value = headers.get(name)?.[0];
      return value && value.length <= LONGEST_FIELD ? value : undefined;
    };
    attempt.enter("receiving");
    attempt.reply = {
      status,
      contentType: field("content-type"),
      etag: field("etag"),
      lastModified: field("last-modified"),
    };
    try {
      this.#sink = this.#sinkFor(status, headers);
      // These have no body whatever their Content-Length says, and undici would wait for one or fail.
      if ((status === 204 || status === 304) && Number(field("content-length")) > 0) this.end();
    } catch (error) {
      attempt.crash(error);
    }
  }

  data(chunk: Buffer): void {
    if (this.#attempt.ended) return;
    this.#attempt.received(chunk.length);
    this.#sink?.write(chunk);
  }

  end(): void {
    if (!this.#attempt.ended && this.#attempt.phase !== "finishing") this.#sink?.end();
  }

  broken(error: Error, sloppy: boolean): void {
    const attempt = this.#attempt;
    const isParsing = error.name === "HTTPParserError" || /^HPE_|HEADERS_OVERFLOW/.test(codeOf(error));
    const cause = messageOf(error).slice(0, 200);
    if (attempt.ended || attempt.phase === "finishing") return;
    if (attempt.foregone) attempt.end(attempt.foregone.outcome);
    else if (sloppy) attempt.end({ kind: "again", reason: "sloppy" });
    else if (attempt.phase === "receiving") {
      if (isParsing && !/EOF/.test(codeOf(error) + cause))
        attempt.fail("bad_response", `the body is not HTTP: ${cause}`);
      else attempt.fail("truncated", `the connection closed before the end of the body${attempt.body?.progress ?? ""}`);
    } else if (this.#socket.bytesRead > this.#bytesBefore) {
      attempt.fail(
        "bad_response",
        isParsing ? `the answer is not HTTP: ${cause}` : "the answer ends inside its headers",
      );
    } else if (this.#reused) attempt.end({ kind: "again", reason: "stale" });
    else attempt.fail("connect_failed", "the server closed the connection without an answer", { unreached: "connect" });
  }

  #sinkFor(status: number, headers: Headers): Sink | undefined {
    const attempt = this.#attempt;
    const { reply } = attempt;
    const { task } = attempt.order;
    const location = headers.get("location")?.[0];
    if (status === 407 && task.proxy) return void refuseProxyLogin(attempt, new URL(task.proxy));
    const isFile = status < 300 && (task.purpose === "robots" || !isEmptySuccess(status, task));
    const wait = isFile ? 0 : retryAfter(headers);
    if (wait > 0) reply.retryAfter = wait;
    if (REDIRECTS.has(status) && location) {
      const cookies = headers.get("set-cookie") ?? [];
      return this.#discard({ kind: "redirect", location: escapeRawBytes(location), cookies, ...reply });
    }
    if (status === 304 && task.previous?.whole) return this.#discard({ kind: "unchanged", ...reply });
    if (status === 416 && this.#partial) return this.#startAfresh();
    if (!isFile) {
      const message = `the server answered ${status} ${STATUS_CODES[status] ?? ""}`.trim();
      return this.#discard({ kind: "failed", error: "http_status", message, ...reply });
    }
    if (task.purpose === "probe") return this.#discard({ kind: "unchanged", ...reply });
    const codings = codingsOf(headers.get("content-encoding"), headers.get("transfer-encoding"));
    if ("error" in codings) return void attempt.fail(codings.error, codings.message);
    if (task.purpose === "robots") return new RobotsReader(attempt, codings);
    return this.#bodyFor(status, headers, codings);
  }

  #bodyFor(status: number, headers: Headers, codings: Coding[]): Sink | undefined {
    const attempt = this.#attempt;
    const { settings } = attempt.desk;
    const { task } = attempt.order;
    if (settings.robots && forbidsUse(headers.get("x-robots-tag") ?? [], settings.userAgent)) {
      return void attempt.fail("robots", "the server's X-Robots-Tag says noai or noimageai");
    }
    const declared =
      status === 204 || headers.has("transfer-encoding") ? 0 : Number(headers.get("content-length")?.[0]);
    let total = Number.isSafeInteger(declared) ? declared : 0;
    const ownRange = task.headers?.range !== undefined;
    const validator = codings.length > 0 || ownRange ? undefined : validatorOf(attempt.reply);
    const partial = status === 206 ? this.#partial : undefined;
    if (status === 206 && !ownRange) {
      const range = parseRange(headers.get("content-range")?.[0]);
      const fits = range?.from === (partial?.bytes ?? 0) && range.to === range.total - 1;
      if (partial && !(fits && codings.length === 0 && isSameFile(partial, range.total, attempt)))
        return this.#startAfresh();
      if (!fits) return void attempt.fail("bad_response", "the server sent a part of the file, unasked");
      total = range.total;
    }
    const name = settings.contentDisposition || codings.length > 0 ? suggestedName(headers) : undefined;
    return Body.open(attempt, {
      total,
      exact: status !== 206,
      codings,
      partial,
      validator: partial?.validator ?? validator,
      name,
    });
  }

  #startAfresh(): undefined {
    this.#attempt.desk.scratch.removePartial(this.#attempt.order.task.id);
    this.#attempt.end({ kind: "again", reason: "afresh" });
  }

  #discard(outcome: Outcome): Sink {
    const attempt = this.#attempt;
    let bytes = 0;
    attempt.foregone = { outcome, until: now() + UNWANTED.time };
    return {
      write(chunk) {
        bytes += chunk.length;
        if (bytes > UNWANTED.bytes) attempt.end(outcome);
      },
      end: () => attempt.end(outcome),
    };
  }
}

/** A 202 is not the file, and an answer without content replaces none. */
function isEmptySuccess(status: number, { previous }: Request): boolean {
  return status === 202 || (previous !== undefined && (status === 204 || status === 205));
}

/** Some servers obey Range and ignore If-Range, so the answer must agree too. Two versions can have one date. */
function isSameFile(partial: Partial, total: number, { reply }: Attempt): boolean {
  const byTag = partial.validator.startsWith('"');
  const agrees = (told: string | undefined, known: string | undefined): boolean => (told ?? known) === known;
  return (
    (partial.total === 0 || partial.total === total) &&
    agrees(reply.etag, byTag ? partial.validator : partial.etag) &&
    (byTag || agrees(reply.lastModified, partial.validator))
  );
}
