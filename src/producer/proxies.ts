/** Which proxy a URL goes through, by the environment, as curl decides it. */

import ipaddr from "ipaddr.js";
import { UsageError } from "../model/errors.js";
import { fitsSocks, isSocks, socksLogin } from "../model/proxy.js";
import { asAddress } from "./addresses.js";

type Environment = Record<string, string | undefined>;

const CURLS_DEFAULT_PORT = "1080";

export class Proxies {
  readonly #http: string | UsageError | undefined;
  readonly #https: string | UsageError | undefined;
  readonly #ftp: string | undefined;
  readonly #exceptions: string[];

  constructor(environment: Environment) {
    // HTTP_PROXY is left out: a CGI request can set it.
    this.#http = proxyFrom(environment, ["http_proxy", "all_proxy", "ALL_PROXY"]);
    this.#https = proxyFrom(environment, ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]);
    const all = proxyFrom(environment, ["all_proxy", "ALL_PROXY"]);
    this.#ftp = typeof all === "string" && isSocks(all) ? all : undefined;
    const exceptions = (environment.no_proxy || environment.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
    this.#exceptions = exceptions.filter(Boolean).map((entry) => entry.replace(/^\.|\.$/g, ""));
  }

  /** FTP takes only a SOCKS5 proxy. Throws if the URL needs a proxy that cannot be used. */
  for(url: string, host: string): string | undefined {
    const proxy = url.startsWith("https:") ? this.#https : url.startsWith("http:") ? this.#http : this.#ftp;
    if (!proxy || this.#exceptions.some((entry) => covers(entry, host))) return undefined;
    if (proxy instanceof UsageError) throw proxy;
    return proxy;
  }
}

function covers(entry: string, host: string): boolean {
  if (entry === "*") return true;
  const address = asAddress(host);
  if (!address) return host === entry || host.endsWith(`.${entry}`);
  if (!ipaddr.isValidCIDR(entry)) return asAddress(entry) === address;
  const range = ipaddr.parseCIDR(entry);
  const parsed = ipaddr.parse(address);
  return parsed.kind() === range[0].kind() && parsed.match(range);
}

function proxyFrom(environment: Environment, names: string[]): string | UsageError | undefined {
  const name = names.find((candidate) => environment[candidate]?.trim());
  if (!name) return undefined;
  const text = (environment[name] as string).trim();
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (!url?.hostname || !/^(https?|socks5h?):$/.test(url.protocol)) {
    return new UsageError(`${name} must name an HTTP or SOCKS5 proxy: http://, https://, socks5:// or socks5h://`);
  }
  if (isSocks(url.href) && !Object.values(socksLogin(url)).every(fitsSocks)) {
    return new UsageError(`${name} has a user or password of over 255 bytes, which SOCKS5 cannot send`);
  }
  // A parsed URL does not tell port 80 from none.
  const [authority = ""] = text.replace(/^\w+:\/\//, "").split(/[/?#]/, 1);
  if (url.protocol !== "https:" && !/:\d+$/.test(authority)) url.port = CURLS_DEFAULT_PORT;
  return new URL("/", url).href;
}
