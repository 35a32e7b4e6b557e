/** What the head of an HTTP answer means for its request. */

import { again, failure, type Outcome, type Reply } from "../../../src/model/outcome.js";
import { isSocks } from "../../../src/model/proxy.js";
import type { Request } from "../../../src/model/request.js";
import { optOutInHeaders } from "../../../src/robots/opt-outs.js";
import type { PartialFile } from "../../../src/store/temp-files.js";
import { codingsOf } from "../../response/codings.js";
import type { Head } from "../transport.js";
import { escapeRawBytes, isStrong, parseRange, pauseOf, quotaOf, validatorOf } from "./fields.js";
import type { Fields } from "./parser.js";
import { proxyRefusal } from "./socket.js";

// An import would also load Node's WebSocket and its own copy of undici, on every thread.
const { STATUS_CODES } = process.getBuiltinModule("node:http");

/** Longer values are not recorded: they would be in every result. */
const LONGEST_FIELD = 1024;

const REDIRECTS = new Set([300, 301, 302, 303, 307, 308]);

/** The head of a body that is wanted, or the outcome where it is not. `partial` is what the request asked to go on from. */
export function readAnswer(
  request: Request,
  partial: PartialFile | undefined,
  status: number,
  fields: Fields,
): Head | Outcome {
  const { kind, options } = request;
  const field = (name: string): string | undefined => {
    const value = fields.get(name)?.[0];
    return value && value.length <= LONGEST_FIELD ? value : undefined;
  };
  const reply: Reply = {
    status,
    contentType: field("content-type"),
    etag: field("etag"),
    lastModified: field("last-modified"),
  };
  const quota = quotaOf(fields);
  if (quota) reply.quota = quota;
  // A 202 is not the file, and an answer without content replaces none.
  const isEmpty = status === 202 || (options.previous !== undefined && (status === 204 || status === 205));
  if (status >= 300 || (isEmpty && kind !== "small")) return withoutBody(request, partial, reply, fields);
  if (kind === "probe") return { kind: "unchanged", ...reply };

  const codings = codingsOf(fields.get("content-encoding"), fields.get("transfer-encoding"));
  if ("error" in codings) return failure(codings.error, codings.message, reply);
  const declared = status === 204 || fields.has("transfer-encoding") ? 0 : Number(field("content-length"));
  const hasOwnRange = options.headers?.range !== undefined;
  const head: Head = {
    reply,
    total: Number.isSafeInteger(declared) ? declared : 0,
    resumes: false,
    codings,
    validator: codings.length > 0 || hasOwnRange ? undefined : validatorOf(reply, fields),
    fields,
  };
  const range = parseRange(field("content-range"));
  // Some servers send a range with the status 200.
  const isPart = status === 206 || (range !== undefined && range.to - range.from + 1 < range.total);
  if (partial?.until) {
    const fits = range?.from === partial.bytes && range.to < partial.until && head.total === range.to - range.from + 1;
    if (fits && codings.length === 0 && isSameFile(partial, range.total, reply)) return head;
    return failure("bad_response", "the server did not send the range that was asked for", reply);
  }
  const takesRanges = isPart || field("accept-ranges") === "bytes";
  head.splittable = takesRanges && head.validator !== undefined && isStrong(head.validator, fields);
  if (!isPart || hasOwnRange) return head;

  const isAtStart = range?.from === (partial?.bytes ?? 0);
  const validator = partial?.validator || head.validator;
  // A server may send less than it was asked for. The rest is then asked for in turn, which takes a validator.
  const isShorter = isAtStart && range.to < range.total - 1 && head.total === range.to - range.from + 1;
  const fits = isAtStart && (range.to === range.total - 1 || (isShorter && head.total > 0 && !!partial && !!validator));
  if (partial) {
    const isSame = fits && isSameFile(partial, range.total, needsSameVersion(request, partial) ? reply : {});
    if (!isSame || codings.length > 0) return again("afresh");
  }
  if (!fits) return failure("bad_response", "the server sent a part of the file, unasked", reply);
  return { ...head, total: range.total, resumes: partial !== undefined, validator };
}

/** A checksum proves a resumed file, so its parts may have different tags, as the nodes of some CDNs give them. */
export const needsSameVersion = ({ options }: Request, partial: PartialFile): boolean =>
  !options.checksum || partial.until !== undefined;

function withoutBody({ options }: Request, partial: PartialFile | undefined, reply: Reply, fields: Fields): Outcome {
  const status = reply.status as number;
  const location = fields.get("location")?.[0];
  const pause = pauseOf(status, fields);
  if (pause) reply.retryAfter = pause;
  if (status === 407 && options.proxy && !isSocks(options.proxy)) throw proxyRefusal(new URL(options.proxy));
  if (REDIRECTS.has(status) && location) {
    return { kind: "redirect", location: escapeRawBytes(location), cookies: fields.get("set-cookie") ?? [], ...reply };
  }
  if (status === 304 && options.previous?.whole) {
    const optOut = options.optOuts && optOutInHeaders(fields);
    return optOut ? { ...reply, ...optOut } : { kind: "unchanged", ...reply };
  }
  if (status === 416 && partial && !partial.until) return again("afresh");
  const failed = failure("http_status", `the server answered ${status} ${STATUS_CODES[status] ?? ""}`.trim(), reply);
  return status === 403 && pause !== undefined ? { ...failed, temporary: true } : failed;
}

/** Some servers obey Range and ignore If-Range, so the answer must agree too. Two versions can have one date. */
function isSameFile(partial: PartialFile, total: number, reply: Reply): boolean {
  if (partial.validator === "") return true;
  const byTag = partial.validator.startsWith('"');
  const agrees = (told: string | undefined, known: string | undefined): boolean => (told ?? known) === known;
  return (
    (partial.total === 0 || partial.total === total) &&
    agrees(reply.etag, byTag ? partial.validator : partial.etag) &&
    (byTag || agrees(reply.lastModified, partial.validator))
  );
}
