import { ASSUMPTIONS } from "../commands/plan/options.js";
import type { Benchmark, BenchProgress, Measurement } from "../index.js";
import { OPTIONS } from "../options.js";
import { plural, showBytes, showCount, showSeconds, showTable } from "../runtime/units.js";
import { count, flag, text } from "../values/kinds.js";
import type { Command, OptionTable } from "./command.js";
import { onThread } from "./on-thread.js";
import { plan } from "./plan.js";
import { bar, Screen } from "./screen.js";
import { print } from "./terminal.js";

const several = (option: OptionTable[string]): OptionTable[string] => ({ ...option, kind: text("N,N,...") });

const SWEEP: OptionTable = {
  channels: several(OPTIONS.channels),
  perIp: several(OPTIONS.perIp),
  threads: several(OPTIONS.threads),
  lanes: several(OPTIONS.lanes),
  repeat: {
    kind: count(1),
    default: 1,
    help: "Least trials of each setting; close calls get three, and the median counts",
  },
  resolve: { kind: flag, help: "Look LIST's hosts up, to learn which share an address" },
  json: { kind: flag, help: "Print the results as one JSON object" },
};

const TITLES: Record<Measurement["group"], string> = {
  sweep: "The sweep. More channels bring more lanes with them.",
  classic: "The classic form: one thread and one request a worker. N sets the requests at once.",
  channels: "N by itself, with the same threads and the same lanes in all. It changes only the balance.",
};

export const bench: Command = {
  operands: "[LIST]",
  summary:
    "Try numbers of channels, threads and lanes against a simulated web on this machine, and recommend a setting",
  options: {
    Sweep: SWEEP,
    ...Object.fromEntries(
      Object.entries(plan.options).map(([title, table]) => [
        title,
        Object.fromEntries(Object.entries(table).filter(([name]) => !(name in SWEEP))),
      ]),
    ),
    Assumptions: {
      ...ASSUMPTIONS,
      fileSize: { ...ASSUMPTIONS.fileSize, shown: "32k; with --resize, a JPEG of 800 x 600" },
    },
  },
  examples: [["politeget bench urls.txt --channels 2,4,8 --lanes 8,64", "Six settings, on a web shaped like the list"]],
  async run(lists, options, signal) {
    let [done, all] = [0, 0];
    let soFar: Benchmark | undefined;
    let endsAt = 0;
    const timeLeft = (): string =>
      `about ${showSeconds(Math.max(Math.round((endsAt - performance.now()) / 1000), 1))} left`;
    const line = (): string => (soFar ? `${plural(done, "trial")} done, ${timeLeft()}` : "running the first trial");
    const screen = new Screen(!!options.quiet, {
      line,
      lines: (width) => [`${bar(done / (all + 1), width)} ${line()}`],
    });
    const onTrial = (_: number, trials: number): unknown => (all = trials);
    const onProgress = (progress: BenchProgress): void => {
      if (done++ === 0) screen.say(aligned(HEADS));
      soFar = progress.soFar;
      endsAt = performance.now() + progress.secondsLeft * 1000;
      screen.say(`${aligned(cells(progress.trial))}  ${timeLeft()}`);
    };
    const found = await onThread(signal, "bench", { ...options, lists, onTrial, onProgress })
      .catch((error: unknown) => {
        if (signal.aborted && soFar) return soFar;
        throw error;
      })
      .finally(() => screen.close());
    screen.say("");
    await print(...(options.json ? [JSON.stringify(found)] : inWords(found)));
    return found.recommended ? 0 : 1;
  },
};

const HEADS = ["N", "K", "threads", "lanes", "URLs/s", "MB/s", "x limit", "busiest", "balance", "peak MB", "broken"];

const cells = (result: Measurement): string[] => [
  ...[result.channels, result.per_ip, result.threads, result.lanes, result.urls_per_second].map(showCount),
  result.mb_per_second.toFixed(1),
  result.over_limit.toFixed(2),
  result.busiest_thread_seconds === null ? "-" : `${result.busiest_thread_seconds.toFixed(2)}s`,
  result.balance.toFixed(2),
  showCount(result.peak_mb),
  showCount(result.broken),
];

/** For rows that are shown before the later ones are known. */
const aligned = (row: string[]): string =>
  row.map((cell, column) => cell.padStart(Math.max(HEADS[column]?.length ?? 0, 3))).join("  ");

function aboutMachine({ cores, threads_fed, usable_threads }: Benchmark["machine"]): string {
  const has = `This machine has ${plural(cores, "core")}`;
  if (threads_fed === null || usable_threads === null)
    return `${has}; how many threads a run can keep busy was not measured.`;
  return `${has} and could use ${plural(usable_threads, "thread")}: with no delay and 32 KB files, a run can keep about ${threads_fed} busy.`;
}

function advice({ recommended, baseline, command }: Benchmark): string[] {
  if (!recommended || !baseline) return ["No setting kept every promise: is the machine too busy to measure on?"];
  const { channels, per_ip, threads, lanes, seconds, broken } = baseline;
  const usual = `N ${channels}, K ${per_ip}, ${plural(threads, "thread")}, ${plural(lanes, "lane")}`;
  const gain = Math.round((1 - recommended.seconds / seconds) * 100);
  let why = `Nothing was shown to beat ${usual} by more than the trials differ.`;
  if (broken > 0) why = `A promise was broken with ${usual}.`;
  else if (gain > 0) why = `This takes ${gain}% less time than ${usual}, which is more than the trials differ.`;
  return [why, `Recommended: ${command}`];
}

export function inWords(found: Benchmark): string[] {
  const { web, results, untried, machine } = found;
  const rows = results.map((result) => [
    ...cells(result),
    String(result.trials),
    result.trials > 1 ? `${((result.spread_seconds / result.seconds) * 100).toFixed(0)}%` : "-",
  ]);
  const [head, ...lines] = showTable([[...HEADS, "trials", "spread"], ...rows], []).map((line) => `  ${line}`);
  const groups = Object.entries(TITLES).flatMap(([group, title]) => {
    const own = lines.filter((_, index) => results[index]?.group === group);
    return own.length > 0 ? ["", title, head as string, ...own] : [];
  });
  const places = `${plural(web.hosts, "host")} (${web.slow} slow, ${web.dead} dead) at ${plural(web.addresses, "address", "addresses")}`;
  const files = `${web.pictures ? "pictures" : "files"} of ${showBytes(web.file_bytes ?? 0)}`;
  return [
    `Simulated web: ${plural(web.urls, "URL")} on ${places}, delay ${showSeconds(web.delay_seconds)}, ${files}`,
    ...groups,
    "",
    "x limit: time over the polite limit. balance: the fullest channel over the mean. broken: promises, as the servers counted.",
    "busiest: the CPU time of the busiest thread, which more cores do not shorten. spread: how much the trials differ.",
    ...(untried > 0
      ? [`It ended with ${plural(untried, "setting")} not tried. --repeat 2 tries all, however long that takes.`]
      : []),
    "",
    aboutMachine(machine),
    ...advice(found),
  ];
}
