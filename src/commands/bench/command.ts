/** The command that a benchmark recommends. */
import { masked } from "../../model/urls.js";
import { dashed, OPTIONS, type Options } from "../../options.js";
import { quoted } from "../../runtime/units.js";
import type { Measurement } from "./results.js";

/** These can hold secrets, or were meant for the benchmark's own output. */
const LEFT_OUT = ["header", "tokenCommand", "redis", "quiet", "verbose", "json"];

/** The user's other options go into it unchanged. */
export function commandFor(
  { channels, per_ip, threads, lanes }: Measurement,
  lists: string[],
  { output = "DIR", ...given }: Options,
): string {
  const options = { channels, perIp: per_ip, threads, lanes, ...given, base: given.base && masked(given.base) };
  const flags = Object.entries(options)
    .filter(([name]) => name in OPTIONS && !LEFT_OUT.includes(name))
    .flatMap(([name, values]) => [values ?? []].flat().flatMap((value) => wordsFor(dashed(name), value)));
  return ["politeget", ...(lists.length > 0 ? lists : ["LIST"]), "-o", output, ...flags].map(quoted).join(" ");
}

function wordsFor(flag: string, value: unknown): string[] {
  if (typeof value === "boolean") return [value ? `--${flag}` : `--no-${flag}`];
  return [`--${flag}`, String(value)];
}
