// What a server's words ask of a client.
import assert from "node:assert/strict";
import { test } from "node:test";
import { FTPError } from "basic-ftp";
import { demandsTls } from "../../dist/workers/transports/ftp.js";
import { pauseOf, quotaOf } from "../../dist/workers/transports/http/fields.js";

const fields = (all) => new Map(Object.entries(all).map(([name, value]) => [name, [String(value)]]));
const quota = (left, more) => fields({ "x-ratelimit-remaining": left, "x-ratelimit-reset": 30, ...more });

test("Retry-After beside a quota with room is a pause only on a 403, 429 or 5xx", () => {
  const pauses = (left) =>
    [301, 304, 404, 403, 429, 503].map((status) => pauseOf(status, quota(left, { "retry-after": 9 })));
  assert.deepEqual(pauses(5), [undefined, undefined, undefined, 9000, 9000, 9000]);
  assert.deepEqual(pauses(0), Array(6).fill(9000));
  assert.deepEqual(
    [pauseOf(301, fields({ "retry-after": 9 })), pauseOf(403, quota(0)), pauseOf(403, quota(5))],
    [9000, 30_000, undefined],
  );
});

test("a quota in an answer from a cache is ignored", () => {
  for (const sign of [{ age: 5 }, { "x-cache": "MISS, HIT" }, { "x-cache": "TCP_HIT" }, { "cache-status": "cdn; hit" }])
    assert.deepEqual([quotaOf(quota(0, sign)), pauseOf(404, quota(0, sign))], [undefined, undefined]);
  assert.deepEqual(quotaOf(quota(0, { age: 0, "x-cache": "MISS" })), { left: 0, reset: 30_000 });
});

test("an FTP server's demand for TLS is understood in many wordings, and a path is not taken for one", () => {
  const demands = (message, path = "f") =>
    demandsTls(new FTPError({ code: Number.parseInt(message, 10), message }), path);
  const wordings = [
    "530 You have to use FTP over TLS",
    "530 This server does not allow plain FTP.",
    "503 Use AUTH first.",
    "530 Non-anonymous sessions must use encryption.",
    "522 Data connections must be encrypted.",
    "550 SSL/TLS required on the control channel",
    "421 Sorry, cleartext sessions are not accepted on this server.",
    "521 PROT P required",
    "530 Unencrypted connections are not supported",
    "530 Please reconnect using FTPES",
  ];
  for (const message of wordings) assert.ok(demands(message), message);
  const path = "ssl/must-read (1).txt";
  for (const message of [`550 ${path}: No such file`, `550 Cannot open "/${path}"`, "530 You must log in first"])
    assert.ok(!demands(message, path), message);
  assert.ok(demands("530 TLS required", "r"));
  assert.ok(!demands("550 No such file", "a".repeat(60_000)));
});
