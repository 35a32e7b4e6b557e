// Each of these holds a thing that we assume of undici's insides. They are the ones to watch when its version changes.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { UndiciParser } from "../../dist/workers/transports/http/undici.js";
import { noise } from "../support/answers.js";
import { until } from "../support/program.js";

/** `serve(socket, turn)` answers each request. `get()` gives what the listener hears, as it comes. */
async function open(t, borrows, serve) {
  let connections = 0;
  const server = createServer((socket) => {
    let turn = 0;
    connections++;
    socket.on("error", () => {}).on("data", () => serve(socket, turn++));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const parser = new UndiciParser(borrows);
  const socket = connect({ ...server.address(), host: "127.0.0.1", onread: parser.onread }).on("error", () => {});
  await once(socket, "connect");
  t.after(() => [parser.close(), socket.destroy(), server.close()]);
  const get = (mayWrite = true) => {
    const heard = { events: [], chunks: [] };
    parser.get(
      socket,
      "/",
      { host: "a.test" },
      {
        mayWrite: () => mayWrite,
        written: () => heard.events.push(`written ${socket.bytesWritten > 0}`),
        head: (status, fields) => heard.events.push(`head ${status} ${fields.get("etag")}`),
        data: (chunk) => heard.chunks.push(Buffer.from(chunk)),
        complete: () => Object.assign(heard, { end: "complete" }),
        broken: (_, malformed) => Object.assign(heard, { end: malformed ? "malformed" : "broken" }),
      },
    );
    return heard;
  };
  const ended = (heard) => until(() => heard.end && heard);
  return { parser, socket, get, ended, connections: () => connections };
}

for (const borrows of [true, false]) {
  const how = borrows ? "with the thread's buffer" : "with buffers of its own";

  test(`the writing is told first, and a head in pieces stays whole, ${how}`, async (t) => {
    const pieces = [
      "HTTP/1.1 103 Hints\r\n\r\n",
      'HTTP/1.1 200 OK\r\nETag: "ab',
      'cd"\r\nContent-Length: 2\r\n\r\nh',
      "i",
    ];
    const { get, ended } = await open(t, borrows, async (socket) => {
      for (const piece of pieces) await sleep(15, socket.write(piece));
    });
    const { events, chunks, end } = await ended(get());
    assert.deepEqual([events, chunks.join(""), end], [["written true", 'head 200 "abcd"'], "hi", "complete"]);
  });

  test(`a pause stops the body, and loses none of it even when the server closes, ${how}`, async (t) => {
    const body = noise(1, 3_000_000);
    const head = Buffer.from(`HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n`);
    const { parser, get, ended } = await open(t, borrows, (socket) =>
      setTimeout(() => socket.end(Buffer.concat([head, body])), 20),
    );
    const heard = get();
    await until(() => heard.events.length > 0);
    parser.pause();
    await sleep(150);
    assert.ok(Buffer.concat(heard.chunks).length < 500_000);
    parser.resume();
    assert.ok(Buffer.concat((await ended(heard)).chunks).equals(body));
  });

  test(`a reset is no end for a body of undeclared length, ${how}`, async (t) => {
    const { get, ended } = await open(t, borrows, (socket) =>
      socket.write("HTTP/1.1 200 OK\r\n\r\nsome", () => setTimeout(() => socket.resetAndDestroy(), 100)),
    );
    assert.equal((await ended(get())).end, "broken");
  });
}

test("a request that may not be written is not, and none goes to a second connection", async (t) => {
  const first = await open(t, true, () => assert.fail("it was written"));
  assert.deepEqual([(await first.ended(first.get(false))).events, first.socket.bytesWritten], [[], 0]);
  const { get, ended, connections } = await open(t, true, (socket, turn) =>
    turn === 0 ? socket.write("HTTP/1.1 204 No\r\n\r\n") : socket.destroy(),
  );
  assert.deepEqual([(await ended(get())).end, (await ended(get())).end, connections()], ["complete", "broken", 1]);
});

test("a head that another parser might read is told from a broken connection", async (t) => {
  for (const head of [
    "HTTP/1.1 200 OK\nContent-Length: 0\n\n",
    "HTTP/1.1 100 Go\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Length: 0, 0\r\n\r\n",
  ]) {
    const { get, ended } = await open(t, true, (socket) => socket.write(head));
    assert.equal((await ended(get())).end, "malformed", head);
  }
});
