/** Turns a job into the task for its next request, and decides which credentials go with it. */
import { type Fetch, isRobots, nextUrlOf, startOf } from "../frontier/messages.js";
import { originOf } from "../model/urls.js";
import type { Request } from "../pool/messages.js";
import type { HostRule } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { Cookies } from "./auth/cookies.js";
import { type Login, readNetrc } from "./auth/netrc.js";

const isCredential = (name: string): boolean => name === "authorization" || name === "cookie";

/** These never follow a redirect to another origin. */
const staysAtOrigin = (name: string): boolean =>
  isCredential(name) || name === "host" || name === "proxy-authorization";

export function hasCredentials(settings: Pick<Settings, "header">): boolean {
  return settings.header.some(([name]) => isCredential(name));
}

export class Tasks {
  readonly cookies: Cookies;
  /** The only host that gets the credentials of `-H`. */
  firstHost: string | undefined;
  readonly #settings: Settings;
  readonly #logins: Map<string, Login[]>;
  #warn: ((text: string) => void) | undefined;

  constructor(settings: Settings, warn: (text: string) => void) {
    this.#settings = settings;
    this.#warn = warn;
    this.cookies = new Cookies(settings.cookies);
    this.#logins = readNetrc(settings.netrcFile);
  }

  make(job: Fetch, host: string, rule: HostRule, proxy: string | undefined): Request {
    const url = nextUrlOf(job);
    const task: Request = { id: job.id, url };
    const login = this.#loginFor(url, host);
    const { wishes } = job;
    const headers = this.#headersFor(job, url, host, rule);
    if (job.path !== undefined) task.path = job.path;
    if (isRobots(job)) task.purpose = "robots";
    if (url !== job.url) task.source = job.url;
    if (headers) task.headers = headers;
    if (login) task.login = login;
    if (job.elapsed) task.elapsed = job.elapsed;
    if (wishes?.name !== undefined) task.name = wishes.name;
    if (wishes?.checksum) task.checksum = wishes.checksum;
    if (job.previous) task.previous = job.previous;
    if (job.resume) task.resume = true;
    if (job.meta) task.meta = job.meta;
    if (job.alone) task.alone = true;
    if (job.hop || isRobots(job)) task.urgent = true;
    if (proxy) task.proxy = proxy;
    if (rule.insecure ?? this.#settings.insecure) task.insecure = true;
    return task;
  }

  /** A password in the URL wins over netrc; a user name alone chooses among the host's logins. */
  #loginFor(text: string, host: string): Request["login"] {
    const logins = this.#logins.get(host);
    if (!logins) return undefined;
    const url = new URL(text);
    const found = logins.find(
      ({ login }) => !url.username || login === url.username || encodeURIComponent(login) === url.username,
    );
    return found && !url.password ? [encodeURIComponent(found.login), encodeURIComponent(found.password)] : undefined;
  }

  #headersFor(job: Fetch, url: string, host: string, rule: HostRule): Record<string, string> | undefined {
    const given = this.#settings.header;
    const own = job.wishes?.headers ?? [];
    if (given.length + own.length === 0 && !rule.headers && this.cookies.empty) return undefined;
    const atOrigin = !job.hop || originOf(url) === originOf(startOf(job));
    const headers: Record<string, string> = {};
    for (const [name, value] of given) {
      if (isCredential(name) && host !== this.firstHost) {
        if (!job.hop && !rule.headers?.[name]) this.#warnOfOtherHosts(host);
      } else if (atOrigin || !staysAtOrigin(name)) headers[name] = value;
    }
    Object.assign(headers, rule.headers);
    for (const [name, value] of own) if (atOrigin || !staysAtOrigin(name)) headers[name] = value;
    const cookie = !this.cookies.empty && url.startsWith("http") && this.cookies.headerFor(url, host);
    if (cookie) headers.cookie = headers.cookie ? `${headers.cookie}; ${cookie}` : cookie;
    return headers;
  }

  #warnOfOtherHosts(host: string): void {
    this.#warn?.(
      `Authorization and Cookie from -H go only to the first host, ${this.firstHost}, and not to others such as ` +
        `${host}: give those their own headers with --config`,
    );
    this.#warn = undefined;
  }
}
