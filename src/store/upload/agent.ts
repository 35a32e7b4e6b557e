/** Connects to a store directly or through a proxy, as the proxy variables say for each request's host. */
import http from "node:http";
import https from "node:https";
import { Agent, type AgentConnectOpts } from "agent-base";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { UsageError } from "../../model/errors.js";
import { isSocks } from "../../model/proxy.js";
import type { Proxies } from "../../producer/proxies.js";

const POOL = { keepAlive: true };

export class StoreAgent extends Agent {
  readonly #proxies: Proxies;
  /** By scheme and proxy. */
  readonly #agents = new Map<string, http.Agent>();

  /** `ca` takes the place of the usual roots. */
  constructor(proxies: Proxies, ca: string | undefined) {
    super({ ...POOL, ...(ca && { ca }) });
    this.#proxies = proxies;
  }

  connect(_: http.ClientRequest, { secureEndpoint, host }: AgentConnectOpts): http.Agent {
    const scheme = secureEndpoint ? "https:" : "http:";
    const proxy = this.#proxies.for(scheme, host ?? "");
    const key = `${scheme} ${proxy}`;
    if (!this.#agents.has(key)) this.#agents.set(key, newAgent(secureEndpoint, proxy));
    return this.#agents.get(key) as http.Agent;
  }

  override destroy(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }
}

function newAgent(isSecure: boolean, proxy: string | undefined): http.Agent {
  if (!proxy) return isSecure ? new https.Agent(POOL) : new http.Agent(POOL);
  if (isSocks(proxy))
    throw new UsageError("a bucket cannot be reached through a SOCKS proxy: name its store in no_proxy");
  return isSecure ? new HttpsProxyAgent(proxy, POOL) : new HttpProxyAgent(proxy, POOL);
}
