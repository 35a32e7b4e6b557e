/** What a run says at its end: how it went, and what to do next. */
import { relative } from "node:path";
import { type Counts, type Summary, status } from "../index.js";
import { plural, quoted, showBytes, showCount, showSeconds } from "../runtime/units.js";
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

/** `again` is the command that goes on with this folder. */
export async function closingLines(
  { output, layout, counts, bytes, seconds, success }: Summary,
  again: string,
): Promise<string[]> {
  const folder = showFolder(output);
  const head = `Done: ${showCounts(counts)}. Fetched ${showBytes(bytes)} in ${showSeconds(seconds)}, into ${folder}`;
  const repack = `politeget repack ${folder} -o ${showFolder(`${output}-mixed`)} --shuffle`;
  const mixing = layout === "tar" && counts.ok > 1 ? [`The last archives hold few hosts. To mix them: ${repack}`] : [];
  if (counts.failed + counts.invalid === 0)
    return [head, `To list the results: politeget manifest ${folder}`, ...mixing];
  const { errors, failures } = await status(output);
  const bad = (["failed", "invalid"] as const).filter((name) => counts[name] > 0);
  return [
    head,
    ...errorLines(errors.slice(0, SHOWN_ERRORS)),
    ...(success ? [`${plural(counts.failed + counts.invalid, "failure")} are within --allow-failures`] : []),
    `To see why: politeget manifest ${folder} --status ${bad}`,
    ...(failures.temporary ? [`To try the temporary failures again: ${again}`] : []),
    ...(failures.lasting && !failures.temporary
      ? [`To try the failures again all the same: ${again} --retry-failed`]
      : []),
    ...mixing,
  ];
}

export function stoppingLines(counts: Counts, again: string): string[] {
  return [`Stopped: ${showCounts(counts)}`, `To go on: ${again}`];
}
