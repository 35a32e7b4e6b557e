// Just enough of S3 to see how the program asks, and to refuse it as real stores do. The bucket is `set`.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { sha256 } from "./answers.js";
import { KEYS } from "./bucket.js";

/** `store.refuse(request)` may give `[status, code, headers]`. `store.ahead` is how far its clock is ahead, in ms. */
export async function mockStore(t, tls) {
  const store = { objects: new Map(), requests: [], refuse: () => undefined, ahead: 0 };
  const serve = async (incoming, response) => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, "http://store");
    const byHostName = headers.host.startsWith("set.");
    const key = decodeURIComponent(url.pathname.slice(byHostName ? 1 : "/set/".length));
    const [, keyId, region] = /Credential=([^/]*)\/\d+\/([^/]*)/.exec(headers.authorization) ?? [];
    const request = { method, headers, key, query: url.searchParams, byHostName, keyId, region };
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    store.requests.push(request);
    response.setHeader("date", new Date(Date.now() + store.ahead).toUTCString());
    const [status, code, more] = (await store.refuse(request)) || act(store.objects, request, body);
    response.writeHead(status, more).end(typeof code === "string" ? `<Error><Code>${code}</Code></Error>` : code);
  };
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  store.port = server.address().port;
  store.endpoint = `${tls ? "https" : "http"}://127.0.0.1:${store.port}`;
  store.env = { ...KEYS, AWS_ENDPOINT_URL: store.endpoint };
  store.keys = () => [...store.objects.keys()].sort();
  return store;
}

function act(objects, { method, headers, key, query }, body) {
  const there = objects.get(key);
  if (key === "") return [200, Buffer.from("<Empty/>")];
  if (query.has("uploadId")) return [404, "NoSuchUpload"];
  if (method === "DELETE") return [objects.delete(key) ? 204 : 404];
  if (method === "PUT") {
    if (headers["if-none-match"] && there) return [412, "PreconditionFailed"];
    if (headers["if-match"] && headers["if-match"] !== there?.headers.etag) return [412, "PreconditionFailed"];
    const kept = Object.entries(headers).filter(([name]) => /^(x-amz-meta-|content-(type|length)$)/.test(name));
    const etag = `"${sha256(body)}"`;
    objects.set(key, { body, headers: { ...Object.fromEntries(kept), etag } });
    return [200, undefined, { etag }];
  }
  if (!there) return [404, "NoSuchKey"];
  const [, from, to] = /(\d+)-(\d+)/.exec(headers.range) ?? [];
  return from ? [206, there.body.subarray(Number(from), Number(to) + 1)] : [200, there.body, there.headers];
}
