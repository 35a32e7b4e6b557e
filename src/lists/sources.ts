/** What the LIST arguments name. */

import { readdirSync, type Stats, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { codeOf, messageOf, UsageError } from "../model/errors.js";
import { masked } from "../model/urls.js";
import { dashed } from "../options.js";
import { looksExpandable } from "./expand.js";
import { COLUMN_OPTIONS, type ReadingOptions } from "./row.js";
import { Likeness, likeness } from "./urls.js";

export interface FileSource {
  kind: "file";
  /** Absolute. */
  path: string;
  /** As the user named it. */
  label: string;
  size: number;
  modifiedMs: number;
  /** False for a FIFO or `<(…)`, which can be read only once. */
  regular: boolean;
  /** The folder of lists that it is a part of, as the user named it. */
  folder?: string;
  /** It is one of many, so it need have no row. */
  mayBeEmpty?: boolean;
  /** It was given with `-i`, so if it is a sitemap index, that is followed. */
  follow?: boolean;
}

/** A `url` is a download, and a `remote` a list. With `--expand`, either may stand for many. */
export type Source = { kind: "url"; url: string } | { kind: "remote"; url: string } | { kind: "stdin" } | FileSource;

/** Hidden files, the markers and sums that Spark and Hadoop leave beside their parts, and what Windows leaves. */
const NOT_A_LIST = /^[._]|^~\$|\.crc$|^(thumbs\.db|desktop\.ini|readme(\.\w+)?)$/i;

/** Deeper than any partitioned data set, and an end to a link that points at its own folder. */
const MAX_DEPTH = 16;

/** A folder gives its lists in name order. An existing path wins over a URL. */
export function findSources(lists: string[]): Source[] {
  return lists.flatMap((list, index): Source[] => {
    if (list === "-") return lists.indexOf("-") === index ? [{ kind: "stdin" }] : [];
    const stats = examine(list);
    if (stats?.isDirectory()) {
      const found = listsIn(list, 0);
      if (found.length === 0) throw new UsageError(`the folder ${list} has no lists in it`);
      return found.map((part) => ({ ...part, folder: list, mayBeEmpty: true }));
    }
    if (stats) return [fileSource(list, stats)];
    if (isUrl(list)) return [{ kind: "url", url: list.trim() }];
    throw new UsageError(`${list.replace(/:[^:/]*@/, ":***@")}: no such file or folder`);
  });
}

export const isS3 = (url: string): boolean => url.startsWith("s3://");

/** Whether a file below a folder or a prefix is taken for a list, by its path from there. */
export const mayBeList = (path: string): boolean => !path.split("/").some((name) => NOT_A_LIST.test(name));

/** What `-i` names. */
export function findInputs(inputs: string[]): Source[] {
  if (inputs.some((input) => /^s3:\/\/[^/]*[:@]/.test(input)))
    throw new UsageError("-i must look like s3://BUCKET/KEY: credentials come from the AWS variables and files");
  const sources = inputs.flatMap((input): Source[] =>
    isS3(input) ? [{ kind: "remote", url: input }] : findSources([input]),
  );
  return sources.map((source) => {
    if (source.kind !== "url") return source.kind === "file" ? { ...source, follow: true } : source;
    const url = source.url.includes("://") ? source.url : `http://${source.url}`;
    if (!/^(https?|ftps?):/i.test(url))
      throw new UsageError(`-i ${masked(url)}: a list's URL must be http, https, ftp, ftps or s3`);
    return { kind: "remote", url };
  });
}

/** Advice for options and URL arguments that do not do together what they seem to. */
export function misunderstandings(sources: Source[], options: ReadingOptions): string[] {
  const urls = sources.flatMap((source) => ("url" in source ? source.url : []));
  const forLists = (["format", "sheet", ...COLUMN_OPTIONS] as const).find((name) => options[name] !== undefined);
  const hasNoList = sources.length > 0 && sources.every(({ kind }) => kind === "url");
  const range = !options.expand && urls.find(looksExpandable);
  const inBucket = sources.some((source) => source.kind === "url" && isS3(source.url));
  return [
    inBucket && "an s3:// URL cannot be downloaded as a row: to read it as a list, give it with -i",
    hasNoList &&
      forLists &&
      `--${dashed(forLists)} is for lists, and a URL by itself is saved as a file: to read it as a list, give it with -i`,
    range && `${masked(range)} is asked for as it stands: to expand its ranges, add --expand`,
  ].filter((text) => typeof text === "string");
}

function isUrl(argument: string): boolean {
  const kind = likeness(argument.trim());
  if (kind === Likeness.hostAndPath) return !examine(argument.slice(0, argument.indexOf("/")));
  return kind === Likeness.absolute || /^[a-z]{3,}:\/\//i.test(argument);
}

function examine(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (/^(ENOENT|ENOTDIR|ENAMETOOLONG|EINVAL|ERR_INVALID_ARG_VALUE)$/.test(codeOf(error))) return undefined;
    throw unreadable(path, error);
  }
}

function listsIn(folder: string, depth: number): FileSource[] {
  if (depth > MAX_DEPTH) throw new UsageError(`${folder} is over ${MAX_DEPTH} folders deep: is there a loop of links?`);
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = examine(path);
    if (!stats) throw new UsageError(`${path} is a link to a file that is gone`);
    if (stats.isDirectory()) return listsIn(path, depth + 1);
    // A job that writes a part for each task leaves empty ones.
    return stats.isFile() && stats.size > 0 ? [fileSource(path, stats)] : [];
  });
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !NOT_A_LIST.test(name))
      .sort();
  } catch (error) {
    throw unreadable(folder, error);
  }
}

function fileSource(label: string, stats: Stats): FileSource {
  const { size, mtimeMs: modifiedMs } = stats;
  return { kind: "file", path: resolve(label), label, size, modifiedMs, regular: stats.isFile() };
}

export function unreadable(label: string, error: unknown): UsageError {
  const causes: Record<string, string> = { EACCES: "permission denied", ENOENT: "it is gone" };
  return new UsageError(`cannot read ${label}: ${causes[codeOf(error)] ?? messageOf(error)}`);
}
