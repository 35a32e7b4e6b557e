/** Makes a fetch's next request, and decides which credentials go with it. */

import type { Revision } from "../channel/link.js";
import { type Fetch, nextUrlOf, startOf } from "../model/fetch.js";
import { NO_OPTIONS, newRequest, type Request, type RequestOptions } from "../model/request.js";
import { originOf } from "../model/urls.js";
import { type HostRule, isCredential } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { Cookies } from "./auth/cookies.js";
import { type Login, readNetrc } from "./auth/netrc.js";
import type { Tokens } from "./auth/tokens.js";
import type { RoutedHost } from "./host.js";

/** These never follow a redirect to another origin. */
const staysAtOrigin = (name: string): boolean =>
  isCredential(name) || name === "host" || name === "proxy-authorization";

export class RequestBuilder {
  readonly cookies: Cookies;
  /** The only host that gets the credentials of `-H`. */
  firstHost: string | undefined;
  readonly #settings: Settings;
  readonly #logins: Map<string, Login[]>;
  #requests = 0;
  #warn: ((text: string) => void) | undefined;

  readonly #tokens: Tokens;

  constructor(settings: Settings, tokens: Tokens, warn: (text: string) => void) {
    this.#tokens = tokens;
    this.#settings = settings;
    this.#warn = warn;
    this.cookies = new Cookies(settings.cookies);
    this.#logins = readNetrc(settings.netrcFile);
  }

  make(fetch: Fetch, host: string, rule: HostRule, way: Pick<RequestOptions, "proxy" | "intermediates">): Request {
    const url = nextUrlOf(fetch);
    if (fetch.anonymous) return newRequest(++this.#requests, fetch, url, withoutUndefined({ ...way, urgent: true }));
    const { previous, meta, listed, resume, exclusive, attempts, elapsed } = fetch;
    const all = {
      previous,
      meta,
      listed,
      resume,
      exclusive,
      attempts,
      elapsed,
      afresh: fetch.afresh,
      proxy: way.proxy,
      intermediates: way.intermediates,
      source: url === fetch.url ? undefined : fetch.url,
      name: fetch.options?.name,
      blanks: fetch.options?.blanks,
      checksum: fetch.options?.checksum,
      caption: fetch.options?.caption,
      boxes: fetch.options?.boxes,
      headers: this.#headersFor(fetch, url, host, rule),
      login: this.#loginFor(url, host),
      insecure: this.#isInsecure(rule),
      optOuts: (previous?.whole && this.#settings.optOuts) || undefined,
      urgent: fetch.hop !== undefined || fetch.kind === "small" || undefined,
    } satisfies Record<Exclude<keyof RequestOptions, "share">, unknown>;
    return newRequest(++this.#requests, fetch, url, withoutUndefined(all));
  }

  /** What the host's present settings give the requests that are in its channel. */
  revisions({ name, rule, inChannel }: RoutedHost): Revision[] {
    return Array.from(inChannel, ([id, fetch]) => {
      if (fetch.anonymous) return [id, {}];
      const headers = this.#headersFor(fetch, nextUrlOf(fetch), name, rule);
      return [id, withoutUndefined({ headers, insecure: this.#isInsecure(rule) })];
    });
  }

  /** `--token-command` is for the host that gets the credentials of `-H`. */
  tokenCommandOf(host: string, rule: HostRule): string | undefined {
    return rule.tokenCommand ?? (host === this.firstHost ? this.#settings.tokenCommand : undefined);
  }

  #isInsecure(rule: HostRule): true | undefined {
    return (rule.insecure ?? this.#settings.insecure) || undefined;
  }

  /** A password in the URL wins over netrc; a user name alone chooses among the host's logins. */
  #loginFor(text: string, host: string): RequestOptions["login"] {
    const logins = this.#logins.get(host);
    if (!logins) return undefined;
    const url = new URL(text);
    const found = logins.find(
      ({ login }) => !url.username || login === url.username || encodeURIComponent(login) === url.username,
    );
    return found && !url.password ? [encodeURIComponent(found.login), encodeURIComponent(found.password)] : undefined;
  }

  #headersFor(fetch: Fetch, url: string, host: string, rule: HostRule): Record<string, string> | undefined {
    const given = this.#settings.header;
    const own = fetch.options?.headers ?? [];
    const command = this.tokenCommandOf(host, rule);
    if (this.#settings.tokenCommand && !command && !fetch.hop && !rule.headers?.authorization)
      this.#warnOfOtherHosts(host);
    if (fetch.tokenFrom) fetch.tokenFrom = undefined;
    if (given.length + own.length === 0 && !rule.headers && !command && this.cookies.empty) return undefined;
    const atOrigin = !fetch.hop || originOf(url) === originOf(startOf(fetch));
    const headers: Record<string, string> = {};
    for (const [name, value] of given) {
      if (isCredential(name) && host !== this.firstHost) {
        if (!fetch.hop && !rule.headers?.[name]) this.#warnOfOtherHosts(host);
      } else if (atOrigin || !staysAtOrigin(name)) headers[name] = value;
    }
    Object.assign(headers, rule.headers);
    const token = command && (atOrigin || rule.tokenCommand) ? this.#tokens.of(command) : undefined;
    if (token?.value && !own.some(([name]) => name === "authorization")) {
      headers.authorization = `Bearer ${token.value}`;
      fetch.tokenFrom = token.obtainedAt;
    }
    for (const [name, value] of own) if (atOrigin || !staysAtOrigin(name)) headers[name] = value;
    const cookie = !this.cookies.empty && url.startsWith("http") && this.cookies.headerFor(url, host);
    if (cookie) headers.cookie = headers.cookie ? `${headers.cookie}; ${cookie}` : cookie;
    return headers;
  }

  #warnOfOtherHosts(host: string): void {
    this.#warn?.(
      `${this.#settings.tokenCommand ? "the token of --token-command goes" : "Authorization and Cookie from -H go"} only to the first ` +
        `host, ${this.firstHost}, and not to others such as ${host}: give those their own with --config`,
    );
    this.#warn = undefined;
  }
}

/** Options cross threads with each request, and most requests have none. */
function withoutUndefined(all: Record<string, unknown>): RequestOptions {
  let options: Record<string, unknown> | undefined;
  for (const name in all) {
    if (all[name] === undefined) continue;
    options ??= {};
    options[name] = all[name];
  }
  return options ?? NO_OPTIONS;
}
