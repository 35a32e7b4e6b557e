/** Small facts about a URL that is already in its normal form. */

/** The name that delays are counted by: lower case, without port or final dot. */
export function hostOf(url: URL): string {
  const { hostname } = url;
  return hostname.endsWith(".") ? hostname.slice(0, -1) : hostname;
}

/** Scheme, host and port, without a login. */
export function originOf(url: string): string {
  const origin = url.slice(0, url.indexOf("/", 8));
  return origin.includes("@") ? origin.replace(/\/\/.*@/, "//") : origin;
}

/** Takes any text that is meant as a URL, since an invalid row can hold a password too. */
export function masked(url: string): string {
  return url.includes("@") ? url.replace(/^((?:[a-z][a-z\d+.-]*:[/\\]+)?[^:/?#]*:)(?!\/)[^/?#]*@/i, "$1***@") : url;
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
