/** The head of an HTTP answer as a WARC record has it: true of the file as it is stored, and without any secret. */
import type { WholeFile } from "../store.js";

/** Logins and cookies, and names that a server must not take from us. */
const LEFT_OUT = /^(set-)?cookie2?$|^(proxy-)?(authorization|authentication-info)$|^x-crawler-/;

/** These describe the bytes as they were sent. As in Common Crawl's files, they get a prefix. */
const AS_SENT = /^(transfer-encoding|content-(encoding|length|range|md5)|(content-|repr-)?digest)$/;

const IS_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Undefined for FTP. Names are in lower case, as the transport gives them. */
export function httpHead({ request, reply, fields, body, storedType }: WholeFile): Buffer | undefined {
  if (!fields) return undefined;
  // A file that was resumed is whole by now. A range that the user has asked for stays one.
  const isOwnRange = request.options.headers?.range !== undefined;
  const status = reply.status === 206 && !isOwnRange ? 200 : (reply.status as number);
  const hasOtherType = storedType !== reply.contentType;
  const isAsSent = (name: string): boolean =>
    name === "content-type" ? hasOtherType : AS_SENT.test(name) && !(isOwnRange && name === "content-range");
  // An import would also load Node's WebSocket, on every thread.
  let text = `HTTP/1.1 ${status} ${process.getBuiltinModule("node:http").STATUS_CODES[status] ?? ""}\r\n`;
  for (const [name, values] of fields) {
    if (LEFT_OUT.test(name) || !IS_NAME.test(name)) continue;
    const written = isAsSent(name) ? `X-Crawler-${name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase())}` : name;
    for (const value of values) text += `${written}: ${value.replace(/[^\t -~\x80-\xff]/g, " ")}\r\n`;
  }
  if (hasOtherType) text += `Content-Type: ${storedType}\r\n`;
  return Buffer.from(`${text}Content-Length: ${body.size}\r\n\r\n`, "latin1");
}
