/** What a folder remembers of its last run, and what a later run lacks of that. */

import { UsageError } from "../model/errors.js";
import type { ImageSettings } from "../model/images.js";
import type { Layout } from "../model/layout.js";
import { dashed, OPTIONS, type Option, type OptionName, type Options } from "../options.js";
import { quoted } from "../runtime/units.js";

export interface Remembered {
  layout: Layout;
  shardDigits: number;
  images?: ImageSettings | undefined;
  upload?: string | undefined;
  /** As they were given, without those that apply to one run. */
  options: Options;
  /** The names of the `-H` headers. Their values are never stored. */
  headers: string[];
  /** It had a `--token-command`, which is never stored either. */
  hasToken?: boolean;
  handler: string | undefined;
  captionColumn?: string | undefined;
  /** The template of `--name`. */
  name?: string | undefined;
  where?: string | undefined;
}

/** Names alone, since the values can be secret. */
export function showHeaders(names: string[]): string {
  const shown = names.map((name) => name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()));
  return `-H for ${[...new Set(shown)].join(", ")}`;
}

/** Of the options that a folder cannot give back by itself. */
function lacking(run: Remembered, last: Remembered): string[] {
  const headers = last.headers.filter((name) => !run.headers.includes(name));
  return [
    ...(headers.length > 0 ? [showHeaders(headers)] : []),
    ...(last.hasToken && !run.hasToken ? ["--token-command"] : []),
    ...(last.handler && !run.handler ? [`--handler ${quoted(last.handler)}`] : []),
  ];
}

/** A run without a list promises to go on as the last one did. */
export function requireAgain(run: Remembered, last: Remembered): void {
  const wanted = lacking(run, last);
  if (wanted.length === 0) return;
  throw new UsageError(
    `the last run had ${wanted.join(" and ")}: give that again. To go on without it, put the list in the command`,
  );
}

/** The warning for a run that lacks some of the last run's options. `given` has its flags and its config file's options. */
export function droppedOptions(run: Remembered, given: Options, last: Remembered): string | undefined {
  const flags = (Object.keys(last.options) as OptionName[]).filter((name) => {
    const option = OPTIONS[name] as Option;
    const hadEffect = String(last.options[name]) !== String(option.default);
    return option.warnIfDropped && hadEffect && given[name] === undefined && !(name === "robots" && given.optOuts);
  });
  if (last.name && !run.name && !given.nameColumn) flags.push("name");
  if (last.where && !run.where) flags.push("where");
  const dropped = [...flags.map((name) => `--${dashed(name)}`), ...lacking(run, last)];
  if (dropped.length === 0) return undefined;
  const them = dropped.length > 1 ? "them" : "it";
  return `this folder's last run had ${dropped.join(", ")}, and this run does not. To keep ${them}, stop the run and give ${them} again`;
}
