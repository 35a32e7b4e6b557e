/** Opens the socket for a request: to the pinned address or through a proxy, with or without TLS. */

import { once } from "node:events";
import { connect, type OnReadOpts, type Socket } from "node:net";
import type tls from "node:tls";
import { HaltError } from "../../../src/model/errors.js";
import { type Failed, failure, type Outcome } from "../../../src/model/outcome.js";
import type { RoundTrip } from "../../../src/model/pace.js";
import { isSocks } from "../../../src/model/proxy.js";
import type { Request } from "../../../src/model/request.js";
import { bareHostOf, basicLogin } from "../../../src/model/urls.js";
import { connectFailure, noteReached } from "../connect-errors.js";
import { measureRoundTrip } from "../round-trip.js";
import { socksTunnel } from "../socks.js";
import { connectTls, distrust, handshakeFailure, type Trust, tlsOptions } from "../tls.js";

const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

const secured = (peer: URL, trust: Trust): tls.ConnectionOptions => ({
  ...tlsOptions(bareHostOf(peer), trust),
  ALPNProtocols: ["http/1.1"],
});

export interface SocketOwner {
  /** It is told of each socket as that is made, to be able to close it. */
  own(socket: Socket): void;
  connected(roundTrip: RoundTrip): void;
  /** Not for a proxied request: Node ignores it for TLS inside another socket. */
  onread: OnReadOpts | undefined;
  userAgent: string;
}

/** Gives the outcome where there is no socket to be had. */
export async function openSocket(request: Request, url: URL, owner: SocketOwner): Promise<Socket | Outcome> {
  const { address, options } = request;
  const proxy = options.proxy ? new URL(options.proxy) : undefined;
  const first = proxy ?? url;
  // `--insecure` is about servers. It does not cover a proxy, which gets our login.
  const firstTrust = proxy ? {} : options;
  const established = async (socket: Socket, event: string): Promise<Socket> => {
    owner.own(socket.on("error", () => {}));
    await once(socket, event);
    return socket;
  };
  let handshaking = false;
  try {
    const where = {
      host: proxy ? bareHostOf(proxy) : address,
      port: portOf(first),
      ...(owner.onread && { onread: owner.onread }),
    };
    const isSecure = first.protocol === "https:";
    const opening = isSecure ? connectTls({ ...where, ...secured(first, firstTrust) }) : connect(where);
    if (request.timed) measureRoundTrip(opening, owner.connected);
    opening.setNoDelay(true).once("connect", () => {
      handshaking = !proxy;
      if (!proxy) noteReached(address);
    });
    const socket = await established(opening, isSecure ? "secureConnect" : "connect");
    const distrusted = isSecure && distrust(socket as tls.TLSSocket, firstTrust);
    if (distrusted)
      return proxy
        ? failure("connect_failed", `the proxy: ${distrusted.message}`, { unreached: "connect" })
        : distrusted;
    if (!proxy) return socket;
    handshaking = url.protocol === "https:";
    const refusal = isSocks(options.proxy)
      ? await socksTunnel(socket, proxy, address, portOf(url))
      : handshaking && (await tunnel(socket, url, proxy, owner.userAgent));
    if (refusal) return refusal;
    if (!handshaking) return socket;
    const inner = connectTls({ socket, ...secured(url, options) });
    await established(inner, "secureConnect");
    return distrust(inner, options) ?? inner;
  } catch (error) {
    if (error instanceof HaltError) throw error;
    return handshaking ? handshakeFailure(error) : connectFailure(request, error);
  }
}

async function tunnel(socket: Socket, url: URL, proxy: URL, userAgent: string): Promise<Failed | undefined> {
  const { request } = await import("node:http");
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, "user-agent": userAgent, ...proxyLogin(proxy) };
  const asking = request({
    method: "CONNECT",
    path,
    headers,
    createConnection: () => socket,
    insecureHTTPParser: true,
  });
  const [{ statusCode }] = (await once(asking.end(), "connect")) as [{ statusCode: number }];
  if (statusCode === 407) throw proxyRefusal(proxy);
  if (statusCode < 300) return undefined;
  return failure("connect_failed", `the proxy answered ${statusCode} to CONNECT ${path}`, { unreached: "connect" });
}

export function proxyLogin(proxy: URL): Record<string, string> {
  return proxy.username ? { "proxy-authorization": basicLogin(proxy) } : {};
}

export function proxyRefusal(proxy: URL): HaltError {
  const cause = proxy.username ? "refuses the login" : "wants a login";
  const advice = "put user:password@ in http_proxy and https_proxy, then run the same command again";
  return new HaltError(`the proxy ${proxy.host} ${cause} (407): ${advice}`);
}
