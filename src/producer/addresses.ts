/** IP addresses: their one spelling, their order, and which of them may be connected to. */
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import type { Problem } from "../model/errors.js";

export type Scope = "public" | "private" | "link-local";

/** The canonical form of a host that is an address, in or out of brackets; undefined for a name. */
export function asAddress(host: string): string | undefined {
  const bare = host.startsWith("[") ? host.slice(1, -1) : host;
  const family = isIP(bare);
  if (family !== 6) return family ? bare : undefined;
  const address = ipaddr.process(bare.replace(/%.*/, ""));
  return address instanceof ipaddr.IPv6 ? address.toRFC5952String() : address.toString();
}

/** IPv4 before IPv6, and each by number, so that the order of a DNS answer does not matter. */
export function sorted(addresses: string[]): string[] {
  if (addresses.length < 2) return addresses;
  const key = (address: string): Buffer => {
    const bytes = ipaddr.parse(address).toByteArray();
    return Buffer.from([bytes.length, ...bytes]);
  };
  return [...new Set(addresses)].sort((a, b) => key(a).compare(key(b)));
}

/** Where, in an IPv6 address of these ranges, the IPv4 address stands that it leads to. */
const EMBEDDED: Record<string, number> = { ipv4Mapped: 12, rfc6145: 12, rfc6052: 12, "6to4": 2 };

export function scopeOf(text: string): Scope {
  const address = ipaddr.parse(text);
  const range = address.range();
  if (address.kind() === "ipv6") {
    const bytes = address.toByteArray();
    const at = EMBEDDED[range] ?? (bytes.slice(0, 12).every((byte) => byte === 0) ? 12 : undefined);
    if (at !== undefined) return scopeOf(bytes.slice(at, at + 4).join("."));
  }
  if (range === "linkLocal") return "link-local";
  return range === "unicast" ? "public" : "private";
}

export function refusal(
  address: string,
  scope: Scope,
  rules: { publicOnly: boolean; fromPublic: boolean },
): Problem | undefined {
  const refuse = (why: string): Problem => ({ error: "refused_address", message: `${address} ${why}` });
  if (scope === "public") return undefined;
  if (scope === "link-local") return refuse("is a link-local address, which is never connected to");
  if (rules.publicOnly) return refuse("is not a public address (--public-only)");
  return rules.fromPublic ? refuse("is a private address, and a public server redirected to it") : undefined;
}
