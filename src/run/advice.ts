/** The early warning: a few hosts whose delay sets a finishing time far beyond the rest. */
import type { Forecast } from "../admission/forecast.js";
import { plural, showSeconds } from "../runtime/units.js";
import type { LiveRules } from "../settings/hosts.js";

const FEW = 5;

/** A host is far beyond the rest if it takes this many times as long, and long enough to matter. */
const FAR = { times: 3, least: 120_000 };

/** An option is named only if it shortens the run by this factor. */
export const GAIN = 1.1;

/** The `--min-delay` to suggest: 100 requests a second, which only large sites show room for. */
const MIN_DELAY = 10;

/** Undefined where hosts may be that quick already. */
export const shorterMinDelay = ({ delay, minDelay = delay }: LiveRules): number | undefined =>
  minDelay > MIN_DELAY ? MIN_DELAY : undefined;

/** The delay to suggest for one host. */
export const shorterDelay = (delay: number): number => Math.floor(delay / 20);

/** As an option takes it. */
export const showDelay = (delay: number): string => (delay < 1000 ? `${delay}ms` : `${delay / 1000}s`);

const ROUND_DELAYS = [60_000, 30_000, 10_000, 5000, 2000, 1000, 500, 250, 100, 50, 20, 10, 5, 2, 1];

/** The option that gives `rows` about `time`, or a twentieth of `pace` if that is slower. */
function liftingOption(host: string, rows: number, pace: number, time: number): { option: string; time: number } {
  const wanted = Math.min(Math.max(time / rows, pace / 20), pace / 2);
  const delay = ROUND_DELAYS.find((round) => round <= wanted) ?? 0;
  return { option: `--host-delay ${host}=${delay < 1000 ? `${delay}ms` : `${delay / 1000}s`}`, time: rows * delay };
}

export function earlyWarning({ slowest, hosts: hostCount }: Pick<Forecast, "slowest" | "hosts">): string | undefined {
  const hosts = slowest.filter(({ kind }) => kind === "host");
  const rest = hosts[Math.min(FEW, hostCount - 1)]?.time ?? 0;
  const few = hosts
    .slice(0, Math.min(FEW, hostCount - 1))
    .filter(({ time, cause }) => cause === "delay" && time >= Math.max(FAR.times * rest, FAR.least));
  if (few.length === 0 || few[0] !== slowest[0]) return undefined;
  const lifts = few.map(({ name, rows, pace }) => liftingOption(name, rows, pace, rest));
  const facts = few.map(
    ({ name, rows, pace, time }) =>
      `${name} needs ${showSeconds(time / 1000)} (${plural(rows, "row")}, ${showSeconds(pace / 1000)} apart)`,
  );
  const then = showSeconds(Math.max(...lifts.map(({ time }) => time)) / 1000);
  return (
    `${facts.join(", ")}, far longer than the other hosts. If ${few.length > 1 ? "the sites allow" : "the site allows"} it, ` +
    `${lifts.map(({ option }) => option).join(" ")} would bring that down to ${then}`
  );
}
