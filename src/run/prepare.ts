/** From a download's options to what its frontier starts with. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { FrontierStart } from "../frontier/messages.js";
import { findInputs, findSources, misunderstandings } from "../lists/sources.js";
import { UsageError } from "../model/errors.js";
import { DATABASE } from "../model/places.js";
import type { Options } from "../options.js";
import { readOptions, settle } from "../settings/settings.js";

const FOR_LISTS_ONLY = {
  threads: 1,
  redis: undefined,
  upload: undefined,
  handler: undefined,
  metricsFile: undefined,
} as const;

export interface Prepared extends FrontierStart {
  /** About the options, to be given before the first request. */
  warnings: string[];
}

export async function prepare(options: Options, lists: string[] | undefined, listsOnly: boolean): Promise<Prepared> {
  if (lists && !(Array.isArray(lists) && lists.every((list) => typeof list === "string"))) {
    throw new UsageError("lists must be an array of paths and URLs");
  }
  const { output, input } = readOptions(options);
  const last = existsSync(join(output, DATABASE))
    ? (await import("../frontier/db/folder.js")).recall(output)
    : undefined;
  const goingOn = lists?.length === 0 && input.length === 0;
  const { settings, remember, warning } = settle(options, last, goingOn);
  if (settings.sync && (lists === undefined || (goingOn && options.sync)))
    throw new UsageError("--sync needs a list, as in: politeget LIST -o DIR --sync");
  const sources = [...findSources(lists ?? []), ...findInputs(input)];
  const onlyUrls = !last && !settings.expand && sources.length > 0 && sources.every(({ kind }) => kind === "url");
  // A large file can keep every worker of its address busy, but seldom more than one thread.
  if (onlyUrls && !options.threads) settings.threads = Math.min(settings.threads, sources.length);
  if (listsOnly) Object.assign(settings, FOR_LISTS_ONLY);
  const warnings = [...misunderstandings(sources, settings), ...(warning ? [warning] : [])];
  return { settings, remember, sources, goingOn, open: lists === undefined, listsOnly, warnings };
}
