/** The run's cookies: those of `--cookies`, and a bounded number that redirects have set. */
import { createRequire } from "node:module";
import QuickLRU from "quick-lru";
import type * as Tough from "tough-cookie";
import { UsageError } from "../../model/errors.js";
import { readNamed } from "../../settings/config.js";

/** What redirects may make us keep. The sites used last are kept, and at most as many again. */
const KEPT = { sites: 2048, cookiesPerSite: 64, bytesPerSite: 16 * 1024, bytesPerCookie: 4096 };

const tough = (): typeof Tough => createRequire(import.meta.url)("tough-cookie") as typeof Tough;

/** Paths are compared as they are sent, but tough-cookie decodes a URL's path once. */
const escapedAgain = (url: string): string => url.replaceAll("%", "%25");

export class Cookies {
  #library: typeof Tough | undefined;
  /** By registrable domain, beyond which no cookie reaches. */
  readonly #given = new Map<string, Tough.CookieJar>();
  readonly #learned = new QuickLRU<string, Tough.CookieJar>({ maxSize: KEPT.sites });
  #empty = true;

  constructor(file: string | undefined) {
    if (file) this.#read(file);
  }

  get empty(): boolean {
    return this.#empty;
  }

  headerFor(url: string, host: string): string {
    const site = this.#siteOf(host);
    return (this.#given.get(site) ?? this.#learned.get(site))?.getCookieStringSync(escapedAgain(url)) ?? "";
  }

  learn(fields: string[], url: string, host: string): void {
    const site = this.#siteOf(host);
    const jar = this.#given.get(site) ?? this.#learned.get(site) ?? this.#newJar(this.#learned, site);
    for (const field of fields.slice(0, KEPT.cookiesPerSite)) {
      if (field.length <= KEPT.bytesPerCookie && !/[^\t -~\x80-\xff]/.test(field)) {
        jar.setCookieSync(field, escapedAgain(url), { ignoreError: true });
      }
    }
    this.#trim(jar, this.#given.has(site) ? 16 : 1);
  }

  /** The memory store answers at once. */
  #trim({ store }: Tough.CookieJar, times: number): void {
    store.getAllCookies((_, cookies = []) => {
      let bytes = 0;
      for (const [index, { domain, path, key, value }] of cookies.reverse().entries()) {
        bytes += key.length + value.length;
        if (index >= KEPT.cookiesPerSite * times || bytes > KEPT.bytesPerSite * times) {
          store.removeCookie(domain, path, key, () => {});
        }
      }
    });
  }

  #newJar(jars: Map<string, Tough.CookieJar>, site: string): Tough.CookieJar {
    const jar = new (this.#library as typeof Tough).CookieJar(undefined, { looseMode: true });
    jars.set(site, jar);
    this.#empty = false;
    return jar;
  }

  #siteOf(host: string): string {
    this.#library ??= tough();
    return this.#library.getPublicSuffix(host, { allowSpecialUseDomain: true, ignoreError: true }) ?? host;
  }

  #read(file: string): void {
    for (const [index, text] of readNamed("cookies", file)
      .split(/\r\n?|\n/)
      .entries()) {
      const line = text.replace(/^#HttpOnly_/, "");
      if (!line.trim() || line.startsWith("#")) continue;
      const [domain = "", wide, path = "/", secure, expiry, name, value = ""] = line.split("\t");
      const url = URL.parse(`https://${domain.trim().replace(/^\./, "")}/`);
      if (!url || name === undefined || !/^-?\d*(\.\d+)?$/.test(expiry ?? "")) {
        throw new UsageError(
          `--cookies ${file}, line ${index + 1}: a Netscape cookie file has seven fields, tab apart`,
        );
      }
      if (Number(expiry) > 0 && Number(expiry) * 1000 < Date.now()) continue;
      const site = this.#siteOf(url.hostname);
      const isWide = wide?.toUpperCase() === "TRUE" && !/^[\d.]+$|^\[/.test(url.hostname);
      url.pathname = path;
      const field = [Buffer.from(`${name}=${value}`).toString("latin1"), `Path=${url.pathname}`];
      if (isWide) field.push(`Domain=${url.hostname}`);
      if (secure?.toUpperCase() === "TRUE") field.push("Secure");
      const jar = this.#given.get(site) ?? this.#newJar(this.#given, site);
      jar.setCookieSync(field.join("; "), url.href, { ignoreError: true });
    }
  }
}
