/** The early warning: a few hosts whose delay sets a finishing time far beyond the rest. */
import type { Forecast, Load } from "../admission/forecast.js";
import { plural, showSeconds } from "../runtime/units.js";
import { delayOf, floorOf, type LiveRules, ruleFor } from "../settings/hosts.js";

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

export function earlyWarning(
  { slowest, hosts: hostCount }: Pick<Forecast, "slowest" | "hosts">,
  rules: LiveRules,
): string | undefined {
  const hosts = slowest.filter(({ kind }) => kind === "host");
  const candidates = hosts.slice(0, Math.min(FEW, hostCount - 1));
  const rest = slowest.find((load) => !candidates.includes(load))?.time ?? 0;
  // A host that may still earn a shorter delay will not need the time that it seems to need.
  const keepsDelay = ({ name, cause }: Load): boolean =>
    cause === "delay" && floorOf(ruleFor(name, rules.hosts), rules) === delayOf(name, rules);
  const few = candidates.filter((load) => keepsDelay(load) && load.time >= Math.max(FAR.times * rest, FAR.least));
  if (few.length === 0 || few[0] !== slowest[0]) return undefined;

  /** The time of the run if these were the hosts' paces, unless that is no real gain. */
  const timeWith = (paceOf: (load: Load) => number): string | undefined => {
    const time = Math.max(...slowest.map((load) => Math.min(load.time, load.rows * paceOf(load))));
    return time * GAIN <= (few[0] as Load).time ? showSeconds(time / 1000) : undefined;
  };
  const minDelay = shorterMinDelay(rules) ?? rules.minDelay ?? rules.delay;
  const floorWith = (least: number | undefined) => (load: Load) =>
    load.cause === "delay" || load.cause === "earned"
      ? floorOf(ruleFor(load.name, rules.hosts), { ...rules, minDelay: least })
      : load.pace;
  const earned = timeWith(floorWith(minDelay));
  const lifted = timeWith((load) => (few.includes(load) ? shorterDelay(load.pace) : floorWith(rules.minDelay)(load)));
  if (!earned && !lifted) return undefined;

  const facts = few.map(
    ({ name, rows, pace, time }) =>
      `${name} needs ${showSeconds(time / 1000)} (${plural(rows, "row")}, ${showSeconds(pace / 1000)} apart)`,
  );
  const options = few.map(({ name, pace }) => `--host-delay ${name}=${showDelay(shorterDelay(pace))}`);
  return [
    `${facts.join(", ")}, far longer than the other hosts`,
    earned && `With --min-delay ${showDelay(minDelay)}, a host that answers well goes faster: ${earned} at best`,
    lifted &&
      `If ${few.length > 1 ? "the sites allow" : "the site allows"} it, ${options.join(" ")} would make it ${lifted}`,
  ]
    .filter(Boolean)
    .join(". ");
}
