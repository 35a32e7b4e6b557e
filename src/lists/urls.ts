/** What counts as a URL, and which one an entry means. */
import type { Problem } from "../model/errors.js";
import type { Row } from "../model/row.js";
import { hasHost, normalForm, parseUrl } from "../model/urls.js";

const MAX_URL_BYTES = 64 * 1024;

/** How much of a text is looked at to tell what it is. Any host fits. */
const PREFIX_LENGTH = 2048;

/** How much a text looks like a URL, in rising order. */
export const Likeness = { none: 0, host: 1, hostAndPath: 2, absolute: 3 } as const;

const ABSOLUTE = /^[a-z][a-z\d+.-]{0,30}:\/\/\S/i;
const WITHOUT_SLASHES = /^(mailto|data|magnet|javascript|tel|urn|blob|about):\S/i;
const NAME = String.raw`(?:[\p{L}\p{N}_-]{1,63}\.){1,20}(\p{L}{2,24}|xn--[a-z\d-]+)\.?`;
const ADDRESS = String.raw`localhost(?=[:/])|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:.]+\](?=[:/])`;
const HOST = new RegExp(String.raw`^(?://)?(?:${NAME}|${ADDRESS})(?::\d{1,5})?(?:(/)|\?|$)`, "iu");

/** Endings that make `name.ext` a file's name and not a host's. */
export const FILE_EXTENSION =
  "jpe?g|png|gif|webp|avif|heic|bmp|tiff?|svg|ico|pdf|docx?|xlsx?|pptx?|txt|csv|tsv|jsonl?|xml|html?|php|aspx?|" +
  "zip|gz|tgz|bz2|xz|zst|tar|rar|7z|iso|bin|dat|exe|deb|rpm|mp[34]|m4a|wav|flac|ogg|webm|mkv|avi|mov|parquet|" +
  "warc|nc|hdf5?|h5|fits|fastq|bam|npy|js|css|log";
const IS_FILE_EXTENSION = new RegExp(`^(${FILE_EXTENSION})$`, "i");

/** Any extension, such as `.grib2`, `.7z` or `.7z.001`. It has a letter, so that the end of `w_0.5` is none. */
export const ANY_EXTENSION = String.raw`\.\d{0,3}[a-z][a-z\d_]{0,15}(?:\.\d{1,4})?`;

const LAST_EXTENSION = /\.([a-z\d]{1,8})["'>”]?$/i;

/** A URL or path whose last segment has an extension. One that is not well known must be in lower case. */
export function endsInExtension(text: string): boolean {
  const extension = LAST_EXTENSION.exec(text.slice(-12))?.[1];
  if (!extension || text.includes("?") || /^[^/]*\/\/[^/]*$/.test(text)) return false;
  return IS_FILE_EXTENSION.test(extension) || /^[a-z][a-z\d]*$/.test(extension);
}

/** They are absolute URLs, and name one file on different hosts. */
export function areMirrors(texts: string[]): boolean {
  const urls = texts.map((text) => (/^[a-z]+:\/\/\S+$/i.test(text) ? URL.parse(text) : null));
  const names = new Set(urls.map((url) => url && url.pathname.slice(url.pathname.lastIndexOf("/") + 1) + url.search));
  const hosts = new Set(urls.map((url) => url?.host));
  return !names.has(null) && (urls.length === 1 || (names.size === 1 && !names.has("") && hosts.size === urls.length));
}

export function likeness(text: string): number {
  if (ABSOLUTE.test(text)) return Likeness.absolute;
  const match = HOST.exec(text.slice(0, PREFIX_LENGTH));
  if (!match) return Likeness.none;
  if (match[2]) return Likeness.hostAndPath;
  return IS_FILE_EXTENSION.test(match[1] ?? "") ? Likeness.none : Likeness.host;
}

/** A problem's message goes after the entry's place, and never quotes it. */
export function locate(entry: string, base: string | undefined): Pick<Row, "target" | "href"> {
  if (entry.length > MAX_URL_BYTES / 3 && Buffer.byteLength(entry) > MAX_URL_BYTES) {
    return { target: invalid("the URL is longer than 64 KiB") };
  }
  const [text = "", against] = complete(entry, base);
  const url = parseUrl(text, against);
  if (!url) return { target: invalid(entry ? "this is not a URL" : "the URL is missing") };
  const { protocol } = url;
  if (protocol !== "https:" && protocol !== "http:" && protocol !== "ftp:" && protocol !== "ftps:") {
    const message = `the scheme is ${protocol} and not http:, https:, ftp: or ftps:`;
    return { target: { error: "unsupported_scheme", message } };
  }
  return { target: hasHost(url) ? url : invalid("the URL has no usable host"), href: normalForm(url, text, against) };
}

const invalid = (message: string): Problem => ({ error: "invalid_url", message });

/** What to parse, if the entry can be a URL. */
function complete(entry: string, base: string | undefined): [text?: string, base?: string] {
  if (entry.startsWith("https://") || entry.startsWith("http://")) return [entry];
  if (ABSOLUTE.test(entry) || WITHOUT_SLASHES.test(entry)) return [entry];
  // The dot keeps a colon in the first segment, as in `12:30.log`, from being taken for a scheme's.
  if (base) return entry ? [/^[^/?]*:/.test(entry) ? `./${entry}` : entry, base] : [];
  return likeness(entry) === Likeness.none ? [] : [`http://${entry.replace(/^\/\//, "")}`];
}

const PATH = new RegExp(String.raw`^[^\s/]*/\S*[a-z]|\.(${FILE_EXTENSION})$`, "i");

/** What an entry that is relative to `--base` looks like. */
export function looksLikePath(text: string): boolean {
  return PATH.test(text.slice(0, PREFIX_LENGTH));
}
