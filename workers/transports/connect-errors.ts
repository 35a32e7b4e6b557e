/** Why a connection could not be made, and whether that is the server's doing or this machine's. */

import { createSocket } from "node:dgram";
import { isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import { codeOf, messageOf } from "../../src/model/errors.js";
import { again, failure, type Outcome } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection was reset",
  EPIPE: "the connection was closed",
  EHOSTUNREACH: "there is no route to the host",
  ENETUNREACH: "there is no route to its network",
  ETIMEDOUT: "the connection timed out",
};

let lastReached: string | undefined;

export function noteReached(address: string): void {
  lastReached = address;
}

export const isLackOfResources = (error: unknown): boolean => /^(EMFILE|ENFILE|ENOBUFS|ENOMEM)$/.test(codeOf(error));

export async function connectFailure({ address, options }: Request, error: unknown): Promise<Outcome> {
  const code = codeOf(error);
  const cause = CAUSES[code] ?? messageOf(error);
  const local = (message: string): Outcome => ({ ...again("local"), message });
  if (isLackOfResources(error)) return local(cause);
  if (options.proxy) return local(`cannot reach the proxy ${new URL(options.proxy).host}: ${cause}`);
  // For an IPv6 address this code means that the machine has none.
  if (code === "EADDRNOTAVAIL" && !isIPv6(address)) return local("this machine has run out of ports");
  if (/^ENET(UNREACH|DOWN)$/.test(code) && (await isOffline())) return local("the network is gone");
  return failure("connect_failed", `cannot connect to ${address}: ${cause}`, { unreached: "connect" });
}

/** Connecting a UDP socket sends nothing: it only asks the kernel for a route. */
function isOffline(): boolean | Promise<boolean> {
  const address = lastReached;
  if (!address) return Object.values(networkInterfaces()).every((all) => all?.every(({ internal }) => internal));
  const socket = createSocket(isIPv6(address) ? "udp6" : "udp4");
  return new Promise<boolean>((resolve) => {
    socket.on("error", () => resolve(true)).on("connect", () => resolve(false));
    socket.connect(9, address);
  }).finally(() => socket.close());
}
