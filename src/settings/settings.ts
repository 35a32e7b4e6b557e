/** From the options that were given, the config file and the last run's options to the settings of a run. */

import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { messageOf, UsageError } from "../model/errors.js";
import type { ImageSettings } from "../model/images.js";
import type { Layout } from "../model/layout.js";
import { hasArchives } from "../model/layout.js";
import { dashed, OPTIONS, type Option, type OptionName, type Options, type ParsedOptions } from "../options.js";
import { quoted, showSeconds } from "../runtime/units.js";
import { type Config, readConfig, withAbsolutePaths } from "./config.js";
import type { HostRules } from "./hosts.js";
import { settleImages } from "./images.js";
import { droppedOptions, type Remembered, requireAgain } from "./last-run.js";
import { suggestion } from "./spelling.js";

export { type Remembered, showHeaders } from "./last-run.js";

/** Plain data, so that it can cross threads. */
export interface Settings extends ParsedOptions {
  channels: number;
  threads: number;
  layout: Layout;
  hosts: HostRules;
  images: ImageSettings | undefined;
  /** The folder's `--caption-column`, if this run gives none. */
  keptCaptionColumn?: string | undefined;
}

/** Until something has gone to its bucket, a folder may be given another. */
export type Recalled = Remembered & { nothingUploaded?: boolean | undefined };

const NO_CONFIG: Config = { options: {}, hosts: [] };

const entriesOf = (options: Options): [OptionName, unknown][] =>
  Object.entries(options).filter(([, value]) => value !== undefined) as [OptionName, unknown][];

function readGiven(options: Options): { flags: Options; config: Config; output: string } {
  parse(options);
  const flags = withAbsolutePaths(Object.fromEntries(entriesOf(options)), ".");
  const config = flags.config ? readConfig(flags.config) : NO_CONFIG;
  return { flags, config, output: resolve(flags.output ?? config.options.output ?? OPTIONS.output.default) };
}

/** The options and the config file alone, without what the output folder remembers. */
export function readOptions(options: Options): ParsedOptions {
  const { flags, config, output } = readGiven(options);
  return parse({ ...config.options, ...flags, output });
}

/** `last` is what the output folder remembers. With `goingOn`, its options hold where these are silent. */
export function settle(
  options: Options,
  last?: Recalled,
  goingOn = false,
): { settings: Settings; remember: Remembered; warning: string | undefined } {
  const { flags, config, output } = readGiven(options);
  if (goingOn && !last) throw new UsageError(`${output} holds no run to go on with: give a list or a URL`);

  if (goingOn && flags.where) throw new UsageError("--where needs a list, as in: politeget LIST -o DIR --where ...");

  const earlier = goingOn && last ? last.options : {};
  const kept = Object.fromEntries(entriesOf(earlier).filter(([name]) => !(name in config.options))) as Options;
  const given = { ...kept, ...flags };
  const file = !flags.config && given.config ? readConfig(given.config) : config;
  const parsed = parse({
    shardDigits: last?.shardDigits,
    ...file.options,
    ...given,
    ...joined(file.options, given),
    output,
  });
  const settings = complete(parsed, file, last);
  if (settings.redis && flags.threads)
    throw new UsageError("--threads cannot work with --redis, where the joiners fetch: give it to each politeget join");

  const lasting = entriesOf(given).filter(([name]) => !(OPTIONS[name] as Option).once);
  const remember: Remembered = {
    layout: settings.layout,
    shardDigits: settings.shardDigits,
    images: settings.images,
    upload: settings.upload,
    options: Object.fromEntries(lasting),
    headers: settings.header.map(([name]) => name),
    hasToken: settings.tokenCommand !== undefined,
    handler: settings.handler,
    captionColumn: settings.captionColumn ?? last?.captionColumn,
    name: goingOn ? last?.name : settings.name,
    where: goingOn ? last?.where : settings.where,
  };
  if (settings.delete && last?.name && !remember.name && !settings.nameColumn?.length)
    throw new UsageError(
      `without the last run's --name ${quoted(last.name)}, --delete would delete every file: give it again`,
    );
  if (goingOn && last) requireAgain(remember, last);
  return { settings, remember, warning: last && droppedOptions(remember, { ...file.options, ...given }, last) };
}

/** Headers and host delays add up; of two with one name, the later wins. */
function joined(file: Options, flags: Options): Options {
  return {
    header: [file.header ?? [], flags.header ?? []].flat(),
    hostDelay: [file.hostDelay ?? [], flags.hostDelay ?? []].flat(),
  };
}

/** A value that the option's kind refuses is a `UsageError` that names the option. */
export function parseValue<Value>(name: string, kind: { parse(given: never): Value }, given: unknown): Value {
  try {
    return kind.parse(given as never);
  } catch (error) {
    throw new UsageError(`--${dashed(name)} ${messageOf(error)}`);
  }
}

function parse(options: Options): ParsedOptions {
  const names = Object.keys(OPTIONS) as OptionName[];
  for (const name of Object.keys(options)) {
    if (!Object.hasOwn(OPTIONS, name)) throw new UsageError(`${name} is not an option${suggestion(name, names)}`);
  }
  if (typeof options.handler === "function") {
    throw new UsageError(
      "handler must be the path of a module, since a function cannot be sent to the workers' threads: make the function that module's default export",
    );
  }
  const values = names.map((name) => {
    const option = OPTIONS[name] as Option;
    const given = options[name] ?? option.default;
    return [name, given === undefined ? undefined : parseValue(name, option.kind, given)];
  });
  return Object.fromEntries(values) as ParsedOptions;
}

function complete(parsed: ParsedOptions, config: Config, last: Recalled | undefined): Settings {
  const { output, perIp } = parsed;
  const layout = parsed.layout ?? last?.layout ?? "tree";
  if (last && layout !== last.layout) {
    throw new UsageError(
      `${output} has the layout ${last.layout}: leave out --layout ${layout}, or use another folder`,
    );
  }
  if (last && hasArchives(layout) && parsed.shardDigits !== last.shardDigits) {
    throw new UsageError(`the archives in ${output} have ${last.shardDigits} digits: leave out --shard-digits`);
  }
  if (parsed.refresh && layout === "tar") throw new UsageError("--refresh cannot replace files inside tar archives");
  const naming = parsed.contentDisposition ? "--content-disposition" : parsed.nameColumn?.length && "--name-column";
  if (naming && layout === "warc")
    throw new UsageError(`${naming} cannot work with warc archives, whose records have no names`);
  if (parsed.name && hasArchives(layout))
    throw new UsageError(`--name cannot work with ${layout} archives, whose samples are known by their rows' numbers`);
  if (parsed.name && parsed.nameColumn?.length)
    throw new UsageError("--name and --name-column both name the files: give only one of them");
  if (parsed.tokenCommand && parsed.header.some(([name]) => name === "authorization"))
    throw new UsageError("--token-command and -H both give the header Authorization: give only one of them");
  requirePairs(parsed);
  if (parsed.delete && !parsed.sync) throw new UsageError("--delete is for rows that have left the lists: add --sync");
  const part = (["first", "sample"] as const).find((name) => parsed[name] !== undefined);
  if (parsed.sync && part)
    throw new UsageError(`--sync cannot work with --${part}, since all other rows would count as having left the list`);

  if ((parsed.minDelay ?? 0) > parsed.delay)
    throw new UsageError(`--min-delay must be at most --delay, which is ${showSeconds(parsed.delay / 1000)}`);

  const hosts: HostRules = new Map(config.hosts);
  for (const [pattern, rule] of hosts) {
    if ((rule.perIp ?? 0) <= perIp) continue;
    throw new UsageError(`${parsed.config}: hosts."${pattern}".per-ip must be at most --per-ip, which is ${perIp}`);
  }
  for (const [pattern, delay] of parsed.hostDelay) hosts.set(pattern, { ...hosts.get(pattern), delay });

  const cores = availableParallelism();
  const channels = parsed.channels ?? Math.max(4, Math.ceil(cores / perIp));
  const threads = Math.min(parsed.threads ?? cores, channels * perIp);
  const images = settleImages(parsed, last);
  const upload = parsed.upload ?? last?.upload;
  if (last?.upload && upload !== last.upload && !last.nothingUploaded)
    throw new UsageError(`${output} is uploaded to ${last.upload}: leave out --upload, or use another folder`);
  if (parsed.existing !== "keep" && (hasArchives(layout) || images || upload)) {
    const other = upload ? "--upload, where files do not stay in the folder" : `${layout} archives`;
    const cause = images ? "--resize, which stores other bytes than the server has" : other;
    throw new UsageError(`--existing ${parsed.existing} cannot work with ${cause}: give --existing keep`);
  }
  const columns = {
    blurColumn: images?.blurColumn,
    keptCaptionColumn: parsed.captionColumn ? undefined : last?.captionColumn,
  };
  return {
    ...parsed,
    ...columns,
    robots: parsed.robots || parsed.optOuts,
    layout,
    hosts,
    channels,
    threads,
    upload,
    images,
  };
}

function requirePairs(parsed: ParsedOptions): void {
  const urls = new Set(parsed.urlColumn).size;
  for (const option of ["nameColumn", "checksumColumn"] as const) {
    const count = parsed[option]?.length ?? 0;
    if (urls <= 1 || count <= 1 || count === urls) continue;
    throw new UsageError(
      `--${dashed(option)} is given ${count} times for ${urls} URL columns: give one for each --url-column, in the same order`,
    );
  }
}
