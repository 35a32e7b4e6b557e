import { setTimeout as sleep } from "node:timers/promises";

const CHUNK = 20_000;

/**
 * A slow server that takes ranges. `plan(request, from)` gives `{ bytes, etag }` and perhaps a fault: a `status` to refuse
 * with, `ignore` for the whole file, `shorten` or `cut` after so many bytes. `answer.sent` counts the bytes of bodies.
 */
export function ranges(plan, pause = 10) {
  const answer = async (request, response) => {
    const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
    const { bytes, etag, status, ignore, shorten = Infinity, cut = Infinity } = plan(request, Number(first ?? 0));
    if (status) return void response.writeHead(status).end();
    const isRange = first && !ignore && (request.headers["if-range"] ?? etag) === etag;
    const from = isRange ? Number(first) : 0;
    const to = isRange ? Math.min(last ? Number(last) + 1 : bytes.length, from + shorten) : bytes.length;
    if (from >= bytes.length) return void response.writeHead(416).end();
    const range = isRange && { "content-range": `bytes ${from}-${to - 1}/${bytes.length}` };
    response.writeHead(isRange ? 206 : 200, { etag, "accept-ranges": "bytes", "content-length": to - from, ...range });
    for (let at = from; at < to && !request.socket.destroyed; at += CHUNK) {
      if (at - from >= cut) return void request.socket.destroy();
      response.write(bytes.subarray(at, Math.min(at + CHUNK, to)));
      answer.sent += Math.min(CHUNK, to - at);
      if (at + CHUNK < to) await sleep(pause);
    }
    response.end();
  };
  answer.sent = 0;
  return answer;
}
