/** What a run says at its end: how it went, and what to do next. */
import { relative } from "node:path";
import type { Counts, Summary } from "../index.js";
import { masked } from "../model/urls.js";
import { plural, quoted, showBytes, showCount, showSeconds } from "../runtime/units.js";
import { showHeaders } from "../settings/settings.js";
import { onThread } from "./on-thread.js";
import { errorLines } from "./status.js";

const SHOWN_ERRORS = 5;

function showCounts(counts: Counts): string {
  const shown = Object.entries(counts).filter(([name, count]) => count > 0 || name === "ok" || name === "failed");
  return shown.map(([name, count]) => `${showCount(count)} ${name}`).join(", ");
}

export function showFolder(output: string): string {
  const near = relative(".", output) || ".";
  return quoted(near.startsWith("..") || near.startsWith("-") ? output : near);
}

/** The command that goes on with a folder, and a line about what it lacks because that is secret. */
export interface NextCommand {
  command: string;
  notes: string[];
}

/** What a run needs and its folder does not remember. */
interface Needs {
  handler?: string | undefined;
  headers: string[];
  hasToken: boolean;
  redis?: string | undefined;
  run?: string | undefined;
}

export function nextCommand(output: string, { handler, headers, hasToken, redis, run }: Needs): NextCommand {
  const isSecret = !!redis && (masked(redis) !== redis || redis.includes("?"));
  const given = Object.entries({ handler, redis: isSecret ? undefined : redis, run });
  const flags = given.flatMap(([name, value]) => (value ? [`--${name} ${quoted(value)}`] : []));
  const lacking = [
    headers.length > 0 && showHeaders(headers),
    hasToken && "--token-command",
    isSecret && "--redis",
  ].filter(Boolean);
  return {
    command: ["politeget -o", showFolder(output), ...flags].join(" "),
    notes: lacking.length > 0 ? [`  Add your ${lacking.join(" and your ")} to it: secrets are never printed`] : [],
  };
}

function changeLines({ synced, repeated, refreshed }: Summary): string[] {
  const shown = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `${showCount(count)} ${name}`)
      .join(", ");
  const { deleted = 0, ...rows } = synced ?? {};
  const kept =
    refreshed && refreshed.gone + refreshed.failed > 0
      ? ". Where a link is gone or has failed, the old file stays"
      : "";
  return [
    synced && `Synced with the list: ${shown(rows)}; ${deleted > 0 ? plural(deleted, "file") : "no file"} deleted`,
    refreshed && `Refreshed: ${shown(refreshed)}${kept}`,
    repeated &&
      `The folder already had the URL or the name of ${plural(repeated, "new row")}. To make it follow an edited list, add --sync`,
  ].filter((line) => typeof line === "string");
}

export async function closingLines(
  summary: Summary,
  { command, notes }: NextCommand,
  signal: AbortSignal,
): Promise<string[]> {
  const { output, layout, upload, counts, bytes, seconds, success, unreadSitemaps } = summary;
  const folder = showFolder(output);
  const head = `Done: ${showCounts(counts)}. Stored ${showBytes(bytes)} in ${showSeconds(seconds)}, into ${upload ?? folder}`;
  const repack = `politeget repack ${folder} -o ${showFolder(`${output}-mixed`)} --shuffle`;
  const mixing = layout === "tar" && counts.ok > 1 ? [`The last archives hold few hosts. To mix them: ${repack}`] : [];
  const unread = unreadSitemaps
    ? [`${plural(unreadSitemaps, "sitemap")} could not be read. To try again: ${command}`]
    : [];
  if (counts.failed + counts.invalid === 0)
    return [head, ...changeLines(summary), ...unread, `To list the results: politeget manifest ${folder}`, ...mixing];
  const found = await onThread(signal, "status", output, {});
  const { failures } = found;
  const bad = (["failed", "invalid"] as const).filter((name) => counts[name] > 0);
  return [
    head,
    ...changeLines(summary),
    ...unread,
    ...errorLines(found, SHOWN_ERRORS),
    ...(success ? [`${plural(counts.failed + counts.invalid, "failure")} are within --allow-failures`] : []),
    `To see why: politeget manifest ${folder} --status ${bad}`,
    ...(failures.temporary ? [`To try the temporary failures again: ${command}`, ...notes] : []),
    ...(failures.lasting && !failures.temporary
      ? [`These failures look permanent. To try them again anyway: ${command} --retry-failed`, ...notes]
      : []),
    ...mixing,
  ];
}

export function stoppingLines(counts: Counts, { command, notes }: NextCommand): string[] {
  return [`Stopped: ${showCounts(counts)}`, `To go on: ${command}`, ...notes];
}
