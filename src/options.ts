/** Each option of a download, once. The command line, the library's types and the reference page read this table. */

import { RESIZE_MODES } from "./model/images.js";
import { LAYOUTS } from "./model/layout.js";
import { iconv, UTF8 } from "./runtime/encoding.js";
import { VERSION } from "./runtime/version.js";
import type { Kind } from "./values/kinds.js";
import * as kinds from "./values/kinds.js";

const encoding: Kind<string, string> = {
  shape: "NAME",
  parse(given) {
    const name = String(given).trim().toLowerCase();
    if (/^utf[-_]?8(-sig|-bom)?$/.test(name)) return UTF8;
    if (!/^(base64|hex)$/.test(name) && iconv().encodingExists(name)) return name;
    throw new Error(`must be an encoding such as shift_jis or windows-1252, not ${JSON.stringify(given)}`);
  },
};

export type Group =
  "Output" | "Politeness" | "Speed" | "Failures" | "Lists" | "Images" | "Requests" | "Watching" | "Machines";

export interface Option<Given = never, Parsed = unknown> {
  kind: Kind<Given, Parsed>;
  help: string;
  alias?: string;
  default?: Given;
  /** The default in words, where it is worked out or not a value. */
  shown?: string;
  /** It applies to one run: the folder does not remember it for `politeget -o DIR`. */
  once?: true;
  /** It changes what is stored or asked for, so a run that lacks it is told if the folder's last run had it. */
  warnIfDropped?: true;
}

const { aboveZero, choice, column, count, duration, flag, repeated, size, text } = kinds;

export const GROUPS = {
  Output: {
    output: {
      kind: kinds.folder("DIR"),
      alias: "o",
      default: "downloads",
      once: true,
      help: "Folder for the files and the run's state",
    },
    layout: {
      kind: choice(...LAYOUTS),
      shown: "tree",
      help: "tree: DIR/host/path/name. flat: DIR/name. tar: WebDataset archives. warc: WARC files",
    },
    name: {
      kind: kinds.template,
      once: true,
      help: "Each file's path under DIR, from columns and {n}, {row}, {host}, {name}, {stem}, {ext}: {SKU}_{n}.{ext}",
    },
    shardSize: { kind: count(1), default: 10000, warnIfDropped: true, help: "Rows in each archive" },
    shardDigits: { kind: count(1, 20), default: 5, help: "Digits in an archive's name" },
    contentDisposition: {
      kind: flag,
      default: false,
      warnIfDropped: true,
      help: "Take the file name that the server suggests",
    },
    existing: {
      kind: choice("keep", "check", "trust"),
      default: "keep",
      warnIfDropped: true,
      help: "If a file exists already. keep: download under another name. check: compare it with the server. trust: skip the download",
    },
    upload: {
      kind: kinds.bucket,
      once: true,
      help: "Move each finished file or archive to this bucket; the folder remembers it",
    },
    handler: { kind: text("MODULE"), once: true, help: "JavaScript module that sees each finished file" },
    refresh: {
      kind: flag,
      default: false,
      once: true,
      help: "Ask again for stored files and replace those that changed",
    },
    sync: {
      kind: flag,
      default: false,
      once: true,
      help: "Update the folder to match the lists: apply edits, and mark removed rows as unlisted",
    },
    delete: {
      kind: flag,
      default: false,
      once: true,
      help: "With --sync, delete the files of rows that are no longer in the lists",
    },
  },
  Politeness: {
    delay: { kind: duration, default: "1s", help: "Pause between the starts of two requests to one host" },
    minDelay: {
      kind: duration,
      shown: "--delay",
      help: "Shorten the delay, down to this, for hosts that have many rows and keep answering well",
    },
    hostDelay: {
      kind: repeated(kinds.hostDelay),
      default: [],
      help: "A host's own delay; *.cdn.example=50ms covers each host under that name",
    },
    perIp: {
      kind: count(1, 256),
      alias: "k",
      default: 4,
      help: "Most requests at once to one IP address (K); also the number of workers in each channel",
    },
    ipDelay: { kind: duration, default: 0, help: "Pause between the starts of two requests to one address" },
    maxHosts: {
      kind: count(1),
      shown: "no limit",
      help: "Most hosts in use at once, including those waiting for their delay",
    },
    robots: {
      kind: flag,
      default: false,
      warnIfDropped: true,
      help: "Obey robots.txt, its Crawl-delay, and X-Robots-Tag: noai, noimageai; with --resize also noindex",
    },
    optOuts: {
      kind: flag,
      default: false,
      warnIfDropped: true,
      help: "As --robots, and skip files that are reserved against training: Content-Signal, Content-Usage, tdm-reservation",
    },
  },
  Speed: {
    channels: {
      kind: count(1, 4096),
      alias: "n",
      shown: "max(4, cores/K)",
      help: "Number of download queues (N); each IP address belongs to one",
    },
    threads: { kind: count(1, 1024), shown: "min(N*K, cores)", help: "Worker threads" },
    lanes: { kind: count(1, 65536), default: 64, help: "How many IP addresses each worker downloads from at once" },
    split: {
      kind: kinds.orOff(aboveZero(size)),
      default: "64M",
      help: "Download files over this size in pieces, over several connections",
    },
    limitRate: { kind: aboveZero(size), shown: "no limit", help: "Bytes a second, for the whole run" },
  },
  Failures: {
    timeout: {
      kind: aboveZero(duration),
      default: "30s",
      help: "Longest wait for headers, or for the next 1 KiB of a body; connecting gets at most 10s",
    },
    retries: { kind: count(0), default: 3, help: "Further attempts after a temporary error" },
    retryWait: {
      kind: duration,
      default: "1s",
      help: "Wait before the first retry; it doubles, with jitter, up to a minute",
    },
    retryFailed: { kind: flag, default: false, once: true, help: "Also try again what failed for good, such as a 404" },
    maxRedirects: { kind: count(0), default: 10, help: "Redirects to follow for one row" },
    maxSize: { kind: aboveZero(size), shown: "no limit", warnIfDropped: true, help: "Largest file to accept" },
    maxTime: {
      kind: aboveZero(duration),
      shown: "30m, plus the file's length at 10 KiB/s",
      help: "Longest time for one file",
    },
    stopAfter: {
      kind: aboveZero(duration),
      shown: "no limit",
      once: true,
      help: "End the run after this long, with its archives closed and uploaded (exit 3); the same command goes on",
    },
    maxWait: {
      kind: duration,
      default: "10m",
      help: "If a host asks for a longer pause than this, its rows fail until a later run",
    },
    acceptType: {
      kind: kinds.mediaTypes,
      default: [],
      warnIfDropped: true,
      help: "Accept only these types, such as image/*",
    },
    allowFailures: {
      kind: kinds.allowance,
      default: 0,
      help: "Failed and invalid rows that still count as success (exit 0)",
    },
  },
  Lists: {
    input: {
      kind: repeated(text("LIST")),
      alias: "i",
      default: [],
      once: true,
      help: "A list to read: a file, or an http, https, ftp, ftps or s3 URL",
    },
    expand: {
      kind: flag,
      once: true,
      help: "Expand [001-500], [a-f] and {x,y} in URL arguments and in -i, as curl does",
    },
    first: {
      kind: count(1),
      shown: "all",
      once: true,
      help: "Take only the first N rows of the lists; each URL is a row",
    },
    sample: {
      kind: kinds.percentage,
      shown: "all",
      once: true,
      help: "Take only this share of the rows, chosen by a hash",
    },
    where: {
      kind: kinds.where,
      shown: "all",
      once: true,
      help: "Take only the rows for which this SQL condition on their columns is true, such as 'similarity > 0.3'",
    },
    format: {
      kind: choice("text", "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "aria2", "sitemap", "script"),
      shown: "detected",
      once: true,
      help: "Format of the lists",
    },
    encoding: {
      kind: encoding,
      shown: "UTF-8, or by the byte order mark",
      once: true,
      help: "Encoding of text lists, such as shift_jis",
    },
    sheet: {
      kind: { ...column, shape: "SHEET" },
      shown: "the only one with URLs",
      once: true,
      help: "The sheet of a workbook: its name, or its number from 1",
    },
    urlColumn: {
      kind: repeated(column),
      shown: "detected",
      once: true,
      help: "Column of URLs: its name, or its number from 1; repeat it for several",
    },
    nameColumn: {
      kind: repeated(column),
      once: true,
      help: "Column with each file's path under DIR; one for each --url-column, or one for all",
    },
    checksumColumn: {
      kind: repeated(column),
      once: true,
      help: "Column of MD5, SHA-1, SHA-256 or SHA-512 sums, in hex or base64; one for each --url-column",
    },
    checksums: {
      kind: text("FILE"),
      once: true,
      help: "Output of md5sum or sha256sum; an entry checks each row whose URL path ends in its name",
    },
    captionColumn: {
      kind: column,
      once: true,
      help: "Column to store as KEY.txt in archives; the folder remembers it",
    },
    idColumn: {
      kind: column,
      once: true,
      help: "Column that identifies a row in place of its URL, for lists of signed URLs",
    },
    base: {
      kind: kinds.url("http", "https", "ftp", "ftps"),
      once: true,
      help: "Entries without a scheme are relative to this URL. End a folder's URL with /",
    },
  },
  Images: {
    resize: {
      kind: choice(...RESIZE_MODES),
      shown: "off",
      help: "Store each download as an image of one size and format; the modes are img2dataset's",
    },
    imageSize: { kind: count(1, 16383), shown: "256", help: "The side that --resize aims at, in pixels" },
    onlyIfBigger: { kind: flag, help: "Do not enlarge, pad or crop a smaller image" },
    imageFormat: { kind: choice("jpg", "png", "webp"), shown: "jpg", help: "The format of the stored images" },
    imageQuality: { kind: count(1, 100), shown: "95", help: "For jpg and webp" },
    minImageSize: { kind: count(0), help: "Skip an image whose shorter side has fewer pixels" },
    maxImageArea: { kind: count(1), help: "Skip an image that has more pixels" },
    maxAspectRatio: { kind: kinds.ratio, help: "Skip an image whose longer side is over this many times its shorter" },
    blurColumn: { kind: column, help: "Column of boxes to blur, each [x_min, y_min, x_max, y_max] from 0 to 1" },
  },
  Requests: {
    header: {
      kind: repeated(kinds.header),
      alias: "H",
      default: [],
      once: true,
      help: "A header to send; Authorization and Cookie go to the first host only",
    },
    tokenCommand: {
      kind: text("COMMAND"),
      once: true,
      help: "Shell command that prints a bearer token for the first host; it runs again when the token is refused",
    },
    userAgent: {
      kind: kinds.headerValue,
      default: `politeget/${VERSION}`,
      shown: "politeget/VERSION",
      warnIfDropped: true,
      help: "The User-Agent header",
    },
    netrcFile: { kind: text("FILE"), shown: "~/.netrc", warnIfDropped: true, help: "Logins by host" },
    cookies: { kind: text("FILE"), warnIfDropped: true, help: "Cookies to send, from a Netscape cookie file" },
    insecure: {
      kind: flag,
      default: false,
      warnIfDropped: true,
      help: "Do not verify TLS certificates, and accept old TLS",
    },
    publicOnly: {
      kind: flag,
      default: false,
      warnIfDropped: true,
      help: "Refuse every address that is not public, loopback included",
    },
    dnsServer: {
      kind: repeated(kinds.nameServer),
      default: [],
      shown: "the system's",
      help: "Name server to ask in place of the system's",
    },
    config: {
      kind: text("FILE"),
      warnIfDropped: true,
      help: "TOML file with any of these options, and settings for single hosts",
    },
  },
  Watching: {
    quiet: { kind: flag, alias: "q", default: false, once: true, help: "Print errors only" },
    verbose: {
      kind: flag,
      alias: "v",
      default: false,
      once: true,
      help: "Print a line as each request starts and ends",
    },
    json: { kind: flag, default: false, once: true, help: "Print each result to standard output as a line of JSON" },
    metricsFile: { kind: text("FILE"), help: "Keep Prometheus metrics in this file" },
  },
  Machines: {
    redis: {
      kind: kinds.url("redis", "rediss"),
      once: true,
      help: "Leave the downloading to the machines that join through this Redis",
    },
    run: { kind: text("NAME"), default: "default", once: true, help: "The run's name, where runs share a Redis" },
  },
} satisfies Record<Group, Record<string, Omit<Option, "default"> & { default?: unknown }>>;

export const OPTIONS = {
  ...GROUPS.Output,
  ...GROUPS.Politeness,
  ...GROUPS.Speed,
  ...GROUPS.Failures,
  ...GROUPS.Lists,
  ...GROUPS.Images,
  ...GROUPS.Requests,
  ...GROUPS.Watching,
  ...GROUPS.Machines,
};

type Table = typeof OPTIONS;

export type OptionName = keyof Table;

/** Options as a program or a command line gives them. */
export type Options = { [Name in OptionName]?: Parameters<Table[Name]["kind"]["parse"]>[0] | undefined };

/** Options after parsing: durations in milliseconds, sizes in bytes, defaults filled in. */
export type ParsedOptions = {
  [Name in OptionName]:
    | ReturnType<Table[Name]["kind"]["parse"]>
    | (Table[Name] extends { default: unknown } ? never : undefined);
};

/** `perIp` as the command line and the config file spell it: `per-ip`. */
export function dashed(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
