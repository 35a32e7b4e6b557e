/** Which settings a benchmark tries. */
import { OPTIONS } from "../../options.js";
import { parseValue } from "../../settings/settings.js";

const SWEPT = ["channels", "perIp", "threads", "lanes"] as const;

export type Parallelism = Record<(typeof SWEPT)[number], number>;

/** Each is one value, several, or text with commas. */
export type SweepOptions = { [Name in keyof Parallelism]?: number | number[] | string | undefined };

export interface Setting extends Parallelism {
  /**
   * `classic` is one thread and one request a worker. `channels` has the threads and the lanes in all of the first
   * setting, so that it shows what N changes by itself.
   */
  group: "sweep" | "classic" | "channels";
}

/** A classic form with more threads than this is tried only if it is the smallest. */
const MOST_CLASSIC_THREADS = 64;

export function parseSweep(options: SweepOptions): Partial<Record<keyof Parallelism, number[]>> {
  const given = SWEPT.filter((name) => options[name] !== undefined).map((name) => {
    const values = String(options[name]).split(",");
    return [name, [...new Set(values.map((value) => parseValue(name, OPTIONS[name].kind, value)))]];
  });
  return Object.fromEntries(given);
}

/** Every combination of the given values. If no option has several, the others are varied, one at a time. */
export function settingsToTry(given: ReturnType<typeof parseSweep>, usual: Parallelism, cores: number): Setting[] {
  const shapes = SWEPT.reduce(
    (some, name) =>
      some.flatMap((shape) => (given[name] ?? [usual[name]]).map((value) => ({ ...shape, [name]: value }))),
    [usual],
  );
  const [first] = shapes as [Parallelism];
  const others: Record<keyof Parallelism, number[]> = {
    channels: [1, first.channels * 4],
    perIp: [Math.ceil(first.perIp / 2)],
    threads: [cores > 1 ? 1 : 2],
    lanes: [4],
  };
  if (shapes.length === 1)
    for (const name of SWEPT)
      if (!given[name]) shapes.push(...others[name].map((value) => ({ ...first, [name]: value })));

  const counts = [...new Set(shapes.map(({ channels }) => channels))];
  const held =
    counts.length > 1
      ? counts.map((channels) => ({
          ...first,
          channels,
          lanes: Math.max(Math.round((first.lanes * first.channels) / channels), 1),
        }))
      : [];
  const classics = (given.channels || given.perIp ? shapes : [first, { ...first, channels: first.channels * 2 }])
    .map(({ channels, perIp }) => ({ channels, perIp, threads: channels * perIp, lanes: 1 }))
    .sort((a, b) => a.threads - b.threads)
    .filter(({ threads }, index) => index === 0 || threads <= MOST_CLASSIC_THREADS);
  const grouped = (group: Setting["group"], some: Parallelism[]): Setting[] => {
    const settings = some.map((shape) => ({
      ...shape,
      threads: Math.min(shape.threads, shape.channels * shape.perIp),
      group,
    }));
    return [...new Map(settings.map((setting) => [keyOf(setting), setting])).values()];
  };
  return [
    ...grouped("sweep", shapes),
    ...grouped("classic", classics),
    ...grouped(
      "channels",
      held.sort((a, b) => a.channels - b.channels),
    ),
  ];
}

export const keyOf = (shape: Parallelism): string => SWEPT.map((name) => shape[name]).join();
