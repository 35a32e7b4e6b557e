/**
 * Intermediate certificates that servers leave out. Each is fetched once, like any URL. A worker puts what it is given
 * beside its roots, so only a CA that is in date and signed up to a root that was trusted already gets that far.
 */

import { X509Certificate } from "node:crypto";
import QuickLRU from "quick-lru";
import type { Fetch, OwnFetch } from "../model/fetch.js";
import { type FinalOutcome, isTemporaryFailure } from "../model/outcome.js";
import { issuerUrlOf, trustedRoots } from "../runtime/roots.js";
import type { RoutedHost } from "./host.js";

const MOST = { depth: 3, kept: 1000 };

/** After a temporary failure. */
const ASK_AGAIN = 60_000;

type Entry = X509Certificate | "pending" | "unusable";

/** The PEM text from a certificate up to a root. */
type Chain = { pem: string } | "pending" | "unusable";

const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);

export class Issuers {
  readonly #request: (fetch: OwnFetch) => void;
  readonly #entries = new QuickLRU<string, Entry>({ maxSize: MOST.kept });
  readonly #chains = new QuickLRU<string, string>({ maxSize: MOST.kept });
  #roots: X509Certificate[] | undefined;

  constructor(request: (fetch: OwnFetch) => void) {
    this.#request = request;
  }

  /** Undefined unless the fetch's server is known to leave a certificate out. */
  chainFor(fetch: Fetch, { issuerUrl, route }: RoutedHost): Chain | undefined {
    if (!fetch.anonymous && issuerUrl) fetch.issuerUrl ??= issuerUrl;
    return fetch.issuerUrl ? this.#chain(fetch.issuerUrl, (route?.scope ?? "public") === "public") : undefined;
  }

  /** It asks for what it lacks. */
  #chain(url: string, fromPublic: boolean): Chain {
    const known = this.#chains.get(url);
    if (known) return { pem: known };
    const chain: X509Certificate[] = [];
    for (let next: string | undefined = url; next && chain.length < MOST.depth; ) {
      const entry = this.#entryFor(next, fromPublic);
      if (typeof entry === "string") return entry;
      const below = chain.at(-1);
      if (below && !isSignedBy(below, entry)) break;
      chain.push(entry);
      this.#roots ??= trustedRoots().map((pem) => new X509Certificate(pem));
      if (this.#roots.some((root) => isSignedBy(entry, root))) {
        this.#chains.set(url, chain.join(""));
        return { pem: chain.join("") };
      }
      next = issuerUrlOf(entry);
    }
    return "unusable";
  }

  learn(url: string, outcome: FinalOutcome): void {
    this.#entries.set(url, (outcome.kind === "body" && usable(outcome.text)) || "unusable", {
      maxAge: outcome.kind === "failed" && isTemporaryFailure(outcome) ? ASK_AGAIN : Infinity,
    });
  }

  #entryFor(url: string, fromPublic: boolean): Entry {
    if (!this.#entries.has(url)) {
      this.#entries.set(url, "pending");
      this.#request({ kind: "small", url, anonymous: true, fromPublic });
    }
    return this.#entries.get(url) as Entry;
  }
}

function usable(bytes: string): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(Buffer.from(bytes, "latin1"));
    const isInDate = Date.parse(certificate.validFrom) <= Date.now() && Date.now() <= Date.parse(certificate.validTo);
    return certificate.ca && isInDate && certificate.subject !== certificate.issuer ? certificate : undefined;
  } catch {
    return undefined;
  }
}
