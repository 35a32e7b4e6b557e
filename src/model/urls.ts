/** A URL's normal form, and small facts about a URL that is in it. */

/** `URL` does not know `ftps`, and would leave its host as written, its default port in, and its path empty. */
export function parseUrl(text: string, base?: string): URL | null {
  const url = URL.parse(text, base);
  if (url?.protocol !== "ftps:") return url;
  const known = URL.parse(`ftp://${url.hostname}`);
  if (!known) return null;
  url.hostname = known.hostname;
  url.pathname ||= "/";
  if (url.port === "990") url.port = "";
  return url;
}

/**
 * The URL to fetch, of any scheme, or undefined if it has no usable host. It has no fragment, and its `'` and `^` are
 * as written, since signatures cover them. `URL` escapes the first in a query and, on some Nodes, the second in a path,
 * so a request's path and query must be cut from this text.
 */
export function normalUrl(text: string, base?: string): string | undefined {
  const url = parseUrl(text, base);
  return url && hasHost(url) ? normalForm(url, text, base) : undefined;
}

/** `URL` takes names that no host can have: dots alone, or one with a quote. */
export const hasHost = ({ hostname }: URL): boolean => /[^.]/.test(hostname) && !hostname.includes("'");

/** The text of `normalUrl`, for a caller that has parsed `text` and `base` already. */
export function normalForm(url: URL, text: string, base?: string): string {
  const href = withoutFragment(url.href);
  if (!/%27|%5E/.test(href)) return href;
  const tagged = parseUrl(withTags(text), base && withTags(base));
  if (!tagged) return href;
  const rest = withoutFragment(tagged.href).slice(pathStart(tagged.href));
  return href.slice(0, pathStart(href)) + rest.replace(/%(27|5E)[re]/g, (tag) => UNTAGGED[tag] as string);
}

/** `URL` leaves these tags alone. Each says whether the character was raw or escaped. */
const TAGGED: Record<string, string> = { "'": "%27r", "%27": "%27e", "^": "%5Er", "%5E": "%5Ee" };
const UNTAGGED = Object.fromEntries(Object.entries(TAGGED).map(([written, tag]) => [tag, written]));

/** Tabs and line ends go first, as in `URL`, since one may stand inside an escape. */
function withTags(text: string): string {
  return text.replace(/[\t\n\r]/g, "").replace(/['^]|%27|%5E/g, (written) => TAGGED[written] as string);
}

function withoutFragment(href: string): string {
  return href.includes("#") ? href.slice(0, href.indexOf("#")) : href;
}

const pathStart = (href: string): number => /^[^/]*\/\/[^/?#]*/.exec(href)?.[0].length ?? href.length;

/** The name that delays are counted by: lower case, without port or final dot. */
export function hostOf(url: URL): string {
  const { hostname } = url;
  return hostname.endsWith(".") ? hostname.slice(0, -1) : hostname;
}

/** The host as a socket takes it: an IPv6 address has no brackets. */
export const bareHostOf = (url: URL): string => hostOf(url).replace(/^\[|\]$/g, "");

/** Scheme, host and port, without a login. */
export function originOf(url: string): string {
  const origin = url.slice(0, url.indexOf("/", 8));
  return origin.includes("@") ? origin.replace(/\/\/.*@/, "//") : origin;
}

/** Takes any text that is meant as a URL, since an invalid row can hold a password too. */
export function masked(url: string): string {
  if (!url.includes("@")) return url;
  return url.replace(/^((?:[a-z][a-z\d+.-]*:[/\\]+(?![/\\]))?[^:/?#]*:)(?!\/)[^/?#]*@/i, "$1***@");
}

/** The extension of the path's last segment, in lower case, without the dot. */
export function extensionOf(url: string): string {
  const query = url.indexOf("?");
  const end = query < 0 ? url.length : query;
  const dot = url.lastIndexOf(".", end);
  return dot > url.lastIndexOf("/", end) ? url.slice(dot + 1, end).toLowerCase() : "";
}

/** Undoes percent-encoding, to bytes. */
export function decodeBytes(text: string): Buffer {
  const bytes = text.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return Buffer.from(bytes, "latin1");
}

/** The value of an Authorization header for the URL's login. */
export function basicLogin(url: URL): string {
  return `Basic ${decodeBytes(`${url.username}:${url.password}`).toString("base64")}`;
}
