/** Asks a SOCKS5 proxy for a connection. */

import type { Socket } from "node:net";
import { HaltError, messageOf } from "../../src/model/errors.js";
import { again, failure, type Outcome } from "../../src/model/outcome.js";
import { fitsSocks, socksLogin } from "../../src/model/proxy.js";

/** The library tells its errors apart only by their text. */
const LOGIN_REFUSED = /Authentication failed|no accepted authentication type/;
const NOT_SOCKS5 = /invalid Socks5 initial handshake/;

/**
 * Makes a socket to the proxy lead to `host`, or says why it does not. The socket starts to flow in the next turn of the
 * event loop.
 */
export async function socksTunnel(
  socket: Socket,
  proxy: URL,
  host: string,
  port: number,
): Promise<Outcome | undefined> {
  if (!fitsSocks(host)) return failure("dns_not_found", "the name is too long to be a host's");
  const unreached = (cause: string): Outcome =>
    failure("connect_failed", `the proxy cannot connect to ${host}: ${cause}`, { unreached: "connect" });
  const { SocksClient } = await import("socks");
  if (socket.destroyed) return unreached("Socket closed");
  try {
    await SocksClient.createConnection({
      command: "connect",
      existing_socket: socket,
      proxy: { type: 5, host: proxy.hostname, port: Number(proxy.port), ...socksLogin(proxy) },
      destination: { host, port },
    });
    return undefined;
  } catch (error) {
    const message = messageOf(error);
    if (LOGIN_REFUSED.test(message)) {
      const cause = proxy.username ? "refuses the login" : "wants a login";
      const advice = "put user:password@ in the proxy's URL, then run the same command again";
      throw new HaltError(`the SOCKS proxy ${proxy.host} ${cause}: ${advice}`);
    }
    if (NOT_SOCKS5.test(message))
      return { ...again("local"), message: `the proxy ${proxy.host} does not speak SOCKS5` };
    return unreached(message.replace(/^.* - /, ""));
  }
}
