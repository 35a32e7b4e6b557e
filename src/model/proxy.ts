/** Facts about a proxy, by its URL. */
import { decodeBytes } from "./urls.js";

export const isSocks = (proxy: string | undefined): boolean => !!proxy?.startsWith("socks5");

/** Only the proxy knows a name's address then. A `socks5://` proxy is given the address that we pinned. */
export const proxyResolves = (proxy: string | undefined): boolean => !!proxy && !proxy.startsWith("socks5:");

/** SOCKS5 gives the length of a name, a user or a password in one byte. */
export const fitsSocks = (text: string): boolean => Buffer.byteLength(text) <= 255;

export function socksLogin({ username, password }: URL): { userId: string; password: string } {
  return { userId: decodeBytes(username).toString(), password: decodeBytes(password).toString() };
}
