/** Opens the socket for a request: to the pinned address or through a proxy, with or without TLS. */
import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { codeOf, HaltError, messageOf } from "../../src/errors.js";
import { basicLogin, hostOf } from "../../src/urls.js";
import type { Attempt } from "../attempt.js";
import { failToConnect, reached } from "../unreachable.js";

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

/** Building one for each connection is slow. */
let secureContext: SecureContext | undefined;

const bare = (url: URL): string => hostOf(url).replace(/^\[|\]$/g, "");
const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

/** Gives undefined if it has ended the attempt. `own` is told of each socket as it is made, to be able to close it. */
export async function openSocket(
  attempt: Attempt,
  url: URL,
  own: (socket: Socket) => void,
): Promise<Socket | undefined> {
  const { address, task } = attempt.order;
  const proxy = task.proxy ? new URL(task.proxy) : undefined;
  let handshaking = false;
  const established = async (socket: Socket, event: string): Promise<Socket> => {
    own(socket.on("error", () => {}));
    if (attempt.ended) socket.destroy();
    await once(socket, event);
    return socket;
  };
  const secure = async (socket: Socket, peer: URL): Promise<Socket> => {
    const tls = await import("node:tls");
    secureContext ??= tls.createSecureContext();
    const host = bare(peer);
    const names = { host, ...(!isIP(host) && { servername: host }), ALPNProtocols: ["http/1.1"] };
    return established(
      tls.connect({ socket, secureContext, rejectUnauthorized: !task.insecure, ...names }),
      "secureConnect",
    );
  };

  try {
    const host = proxy ? bare(proxy) : address;
    let socket = await established(connect({ host, port: portOf(proxy ?? url), noDelay: true }), "connect");
    if (!proxy) reached(address);
    if (proxy?.protocol === "https:") socket = await secure(socket, proxy);
    if (url.protocol !== "https:") return socket;
    handshaking = true;
    if (proxy && !(await tunnel(attempt, socket, url, proxy))) return undefined;
    return await secure(socket, url);
  } catch (error) {
    if (handshaking) failHandshake(attempt, error);
    else await failToConnect(attempt, error);
    return undefined;
  }
}

function failHandshake(attempt: Attempt, error: unknown): void {
  const code = codeOf(error);
  if (/^(ECONNRESET|EPIPE|ETIMEDOUT|HPE_|ERR_SOCKET_CLOSED)/.test(code)) {
    attempt.fail("connect_failed", "the connection was closed before the TLS handshake ended", {
      unreached: "connect",
    });
  } else {
    const reason = (error as { reason?: string }).reason ?? messageOf(error);
    attempt.fail("tls_failed", TLS_CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? `TLS failed: ${reason}`);
  }
}

async function tunnel(attempt: Attempt, socket: Socket, url: URL, proxy: URL): Promise<boolean> {
  const { request } = await import("node:http");
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, "user-agent": attempt.desk.settings.userAgent, ...proxyLogin(proxy) };
  const asking = request({
    method: "CONNECT",
    path,
    headers,
    createConnection: () => socket,
    insecureHTTPParser: true,
  });
  const [{ statusCode }] = (await once(asking.end(), "connect")) as [{ statusCode: number }];
  if (statusCode === 407) refuseProxyLogin(attempt, proxy);
  else if (statusCode >= 300) {
    attempt.fail("connect_failed", `the proxy answered ${statusCode} to CONNECT ${path}`, { unreached: "connect" });
  }
  return !attempt.ended;
}

export function proxyLogin(proxy: URL): Record<string, string> {
  return proxy.username ? { "proxy-authorization": basicLogin(proxy) } : {};
}

export function refuseProxyLogin(attempt: Attempt, proxy: URL): void {
  const cause = proxy.username ? "refuses the login" : "wants a login";
  const advice = "put user:password@ in http_proxy and https_proxy, then run the same command again";
  attempt.desk.halt(new HaltError(`the proxy ${proxy.host} ${cause} (407): ${advice}`));
  attempt.end({ kind: "again", excuse: "lost" });
}
