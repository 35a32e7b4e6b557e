// A small web on loopback, inside the test's process, that records what its servers saw.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { isIP, isIPv6 } from "node:net";
import { echo } from "./answers.js";
import { startDns } from "./dns.js";
import { arrival, PeakCounter } from "./meter.js";
import { lacks } from "./needs.js";

export async function startWeb() {
  const dns = await startDns();
  const sites = [];
  const counters = new Map();
  let addresses = 0;

  const web = {
    dns,
    /** Every request to every site, in order of arrival: `{ host, ip, path, headers, at, notBefore }`. */
    requests: [],
    /** The certificate that the program must trust, once a site uses TLS. */
    authority: undefined,

    /** A loopback address that no site of this web has yet, or 127.0.0.1 where that is the only one. */
    newAddress() {
      addresses++;
      return lacks.addresses ? "127.0.0.1" : `127.1.${Math.floor(addresses / 250)}.${(addresses % 250) + 1}`;
    },

    /** The most `requests` and `connections` that an address had at once, over all its sites. */
    peak(ip) {
      return { requests: counters.get(ip).requests.peak, connections: counters.get(ip).connections.peak };
    },

    /** Starts a server and gives `host` its address. For `tls`, see `certificateFor`; it may also be options of the server. `site.answer` may be replaced. */
    async site(host, answer = echo, { ip = isIP(host) ? host : web.newAddress(), port = 0, tls = false } = {}) {
      if (!/^(127\.|::1$)/.test(ip)) throw new Error(`${ip} is not a loopback address`);
      if (!counters.has(ip)) counters.set(ip, { requests: new PeakCounter(), connections: new PeakCounter() });
      const server = await createServer(web, host, tls);
      const site = await serve(server, { host, ip, port, tls, answer }, counters.get(ip), web.requests);
      if (!isIP(host)) dns.set(host, [ip]);
      sites.push(site);
      return site;
    },

    close() {
      dns.close();
      for (const site of sites) site.close();
    },
  };
  return web;
}

async function createServer(web, host, tls) {
  const options = { keepAliveTimeout: 60_000, maxHeaderSize: 1 << 20 };
  if (!tls) return http.createServer(options);
  const { AUTHORITY, certificateFor } = await import("./certificates.js");
  web.authority = AUTHORITY;
  return https.createServer({ ...options, ...(await certificateFor(host, tls)), ...(typeof tls === "object" && tls) });
}

async function serve(server, { host, ip, port, tls, answer }, counters, allRequests) {
  const sockets = new Set();
  server.listen(port, ip);
  await once(server, "listening");

  const site = {
    host,
    ip,
    port: server.address().port,
    answer,
    requests: [],
    /** How many it has accepted in all. */
    connections: 0,
    /** `name` is another host that DNS sends to this server. */
    url: (path = "/", name = host) =>
      `${tls ? "https" : "http"}://${isIPv6(name) ? `[${name}]` : name}:${site.port}${path}`,
    urls: (count, name = host) => Array.from({ length: count }, (_, index) => site.url(`/${index}.txt`, name)),
    requestsFor: (path) => site.requests.filter((request) => request.path === path),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };

  server.on("connection", (socket) => {
    site.connections++;
    sockets.add(socket);
    const leave = counters.connections.enter();
    socket.on("end", leave).on("close", leave);
    socket.on("close", () => sockets.delete(socket));
  });
  server.on("request", (request, response) => {
    const { url: path, headers } = request;
    const seen = { host: headers.host.replace(/:\d+$/, ""), ip, path, headers, ...arrival() };
    site.requests.push(seen);
    allRequests.push(seen);
    const leave = counters.requests.enter();
    response.on("finish", leave).on("close", leave);
    site.answer(request, response);
  });
  return site;
}
