// Ways for a site to answer. An answer is a `(request, response)` function, as node:http takes it.
import { createCipheriv, createHash } from "node:crypto";

export function sha256(bytes) {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Bytes that do not compress and never repeat, the same for the same seed. */
export function noise(seed, length) {
  const key = createHash("sha256").update(String(seed)).digest();
  return createCipheriv("aes-256-ctr", key, Buffer.alloc(16)).update(Buffer.alloc(length));
}

/** What `echo` serves at a URL, so that a file in the wrong place shows. */
export function bodyOf(url) {
  const { host, pathname, search } = new URL(url);
  return `the file at ${host}${pathname}${search}\n`;
}

export function echo(request, response) {
  response.end(bodyOf(`http://${request.headers.host}${request.url}`));
}

export function reply(status, headers = {}, body = "") {
  return (_, response) =>
    response.writeHead(status, { "content-length": Buffer.byteLength(body), ...headers }).end(body);
}

export function redirect(location, status = 302, headers = {}) {
  return reply(status, { location, ...headers });
}

/** These bytes and no others, and then the connection is closed. */
export function raw(...parts) {
  return ({ socket }) => socket.end(Buffer.concat(parts.map((part) => Buffer.from(part))));
}

export function silence() {}

export function slowly(milliseconds, answer = echo) {
  return (request, response) => setTimeout(answer, milliseconds, request, response);
}

/** The first request for each path gets the first answer, and so on; the last answer stays. */
export function inTurn(...answers) {
  const turns = new Map();
  return (request, response) => {
    const turn = turns.get(request.url) ?? 0;
    turns.set(request.url, turn + 1);
    answers[Math.min(turn, answers.length - 1)](request, response);
  };
}

/** Answers by path, without the query. */
export function routes(table, otherwise = echo) {
  return (request, response) => (table[request.url.split("?")[0]] ?? otherwise)(request, response);
}

/**
 * A file as a good server gives it, with Range and If-Range. With `cutAfter` it closes the connection after that
 * many bytes of an answer, and with `stallAfter` it goes quiet.
 */
export function file(bytes, { headers = { etag: `"${sha256(bytes).slice(0, 16)}"` }, cutAfter, stallAfter } = {}) {
  return (request, response) => {
    const { range = "", "if-range": validator } = request.headers;
    const unchanged = [undefined, headers.etag, headers["last-modified"]].includes(validator);
    const from = unchanged ? Number(/^bytes=(\d+)-$/.exec(range)?.[1] ?? 0) : 0;
    if (from > 0 && from >= bytes.length) {
      return reply(416, { "content-range": `bytes */${bytes.length}` })(request, response);
    }
    const rest = bytes.subarray(from);
    response.writeHead(from ? 206 : 200, {
      "accept-ranges": "bytes",
      "content-length": rest.length,
      ...(from && { "content-range": `bytes ${from}-${bytes.length - 1}/${bytes.length}` }),
      ...headers,
    });
    const limit = cutAfter ?? stallAfter ?? rest.length;
    if (limit >= rest.length) return response.end(rest);
    response.write(rest.subarray(0, limit), () => cutAfter !== undefined && request.socket.end());
  };
}
