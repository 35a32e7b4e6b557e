/** Opens the socket for a request: to the pinned address or through a proxy, with or without TLS. */

import { once } from "node:events";
import { connect, isIP, type OnReadOpts, type Socket } from "node:net";
import tls from "node:tls";
import { codeOf, HaltError, messageOf } from "../../../src/model/errors.js";
import type { Failed, Outcome } from "../../../src/model/outcome.js";
import { failure } from "../../../src/model/outcome.js";
import type { Request } from "../../../src/model/request.js";
import { basicLogin, hostOf } from "../../../src/model/urls.js";
import { connectFailure, noteReached } from "../connect-errors.js";

const TLS_CAUSES: [RegExp, string][] = [
  [/^CERT_HAS_EXPIRED$/, "the certificate has expired"],
  [/^CERT_NOT_YET_VALID$/, "the certificate is not valid yet"],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, "the certificate has the wrong name: it is for another host"],
  [
    /SELF_SIGNED|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/,
    "the certificate has an unknown issuer (see NODE_EXTRA_CA_CERTS)",
  ],
  [/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/, "the server does not speak TLS on this port"],
];

/**
 * A handshake opens with a key of the first group. Left alone, Node 20 ends up with P-384, which takes three times the CPU
 * of X25519. From OpenSSL 3.5 the default is quick, and has a post-quantum group that this list lacks.
 */
const KEY_GROUPS = process.versions.openssl.startsWith("3.0.")
  ? "X25519:P-256:X448:P-521:P-384:ffdhe2048:ffdhe3072"
  : "auto";

/** Building one for each connection is slow. */
let secureContext: tls.SecureContext | undefined;

const bare = (url: URL): string => hostOf(url).replace(/^\[|\]$/g, "");
const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

function tlsOptions(peer: URL, insecure: boolean): tls.ConnectionOptions {
  const name = bare(peer);
  secureContext ??= tls.createSecureContext({ ecdhCurve: KEY_GROUPS });
  return {
    secureContext,
    rejectUnauthorized: !insecure,
    ALPNProtocols: ["http/1.1"],
    ...(!isIP(name) && { servername: name }),
    checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
  };
}

export interface SocketOwner {
  /** It is told of each socket as that is made, to be able to close it. */
  own(socket: Socket): void;
  /** Not for a proxied request: Node ignores it for TLS inside another socket. */
  onread: OnReadOpts | undefined;
  userAgent: string;
}

/** Gives the outcome where there is no socket to be had. */
export async function openSocket(request: Request, url: URL, owner: SocketOwner): Promise<Socket | Outcome> {
  const { address, options } = request;
  const proxy = options.proxy ? new URL(options.proxy) : undefined;
  const first = proxy ?? url;
  const insecure = options.insecure ?? false;
  const established = async (socket: Socket, event: string): Promise<Socket> => {
    owner.own(socket.on("error", () => {}));
    await once(socket, event);
    return socket;
  };
  let handshaking = false;
  try {
    const where = {
      host: proxy ? bare(proxy) : address,
      port: portOf(first),
      ...(owner.onread && { onread: owner.onread }),
    };
    const isSecure = first.protocol === "https:";
    const opening = isSecure ? tls.connect({ ...where, ...tlsOptions(first, insecure) }) : connect(where);
    opening.setNoDelay(true).once("connect", () => {
      handshaking = !proxy;
      if (!proxy) noteReached(address);
    });
    const socket = await established(opening, isSecure ? "secureConnect" : "connect");
    if (!proxy || url.protocol !== "https:") return socket;
    handshaking = true;
    const refusal = await tunnel(socket, url, proxy, owner.userAgent);
    if (refusal) return refusal;
    return await established(tls.connect({ socket, ...tlsOptions(url, insecure) }), "secureConnect");
  } catch (error) {
    if (error instanceof HaltError) throw error;
    return handshaking ? handshakeFailure(error) : connectFailure(request, error);
  }
}

function handshakeFailure(error: unknown): Failed {
  const code = codeOf(error);
  if (/^(ECONNRESET|EPIPE|ETIMEDOUT|HPE_|ERR_SOCKET_CLOSED)/.test(code)) {
    return failure("connect_failed", "the connection was closed before the TLS handshake ended", {
      unreached: "connect",
    });
  }
  const reason = (error as { reason?: string }).reason ?? messageOf(error);
  return failure("tls_failed", TLS_CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? `TLS failed: ${reason}`);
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
