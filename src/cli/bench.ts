import { ASSUMPTIONS } from "../commands/plan/options.js";
import { type Benchmark, type Measurement, bench as sweep } from "../index.js";
import { OPTIONS } from "../options.js";
import { plural, showCount, showSeconds, showTable } from "../runtime/units.js";
import { count, flag, text } from "../settings/kinds.js";
import type { Command, OptionTable } from "./command.js";
import { plan } from "./plan.js";
import { bar, Screen } from "./screen.js";
import { print } from "./terminal.js";

const several = (option: OptionTable[string]): OptionTable[string] => ({ ...option, kind: text("N,N,...") });

const SWEEP: OptionTable = {
  channels: several(OPTIONS.channels),
  perIp: several(OPTIONS.perIp),
  threads: several(OPTIONS.threads),
  lanes: several(OPTIONS.lanes),
  repeat: { kind: count(1), default: 1, help: "Trials of each setting; the median counts" },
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
  summary: "Try shard counts against a simulated web on this machine, and recommend a setting",
  options: {
    Sweep: SWEEP,
    ...Object.fromEntries(
      Object.entries(plan.options).map(([title, table]) => [
        title,
        Object.fromEntries(Object.entries(table).filter(([name]) => !(name in SWEEP))),
      ]),
    ),
    Assumptions: { ...ASSUMPTIONS, fileSize: { ...ASSUMPTIONS.fileSize, shown: "32k" } },
  },
  examples: [["politeget bench urls.txt --channels 2,4,8 --lanes 8,64", "Six settings, on a web shaped like the list"]],
  async run(lists, options, signal) {
    let [done, all] = [0, 0];
    const line = (): string => (all > 0 ? `trial ${done + 1} of ${all}` : "preparing");
    const screen = new Screen(!!options.quiet, { line, lines: (width) => [`${bar(done / all, width)} ${line()}`] });
    const onTrial = (...progress: [number, number]): unknown => ([done, all] = progress);
    const found = await sweep({ ...options, lists, signal, onTrial }).finally(() => screen.close());
    await print(...(options.json ? [JSON.stringify(found)] : inWords(found)));
    return found.recommended ? 0 : 1;
  },
};

export function inWords({ web, results, command }: Benchmark): string[] {
  const heads = ["N", "K", "threads", "lanes", "URLs/s", "MB/s", "x limit", "balance", "peak MB", "broken"];
  const cells = (result: Measurement): string[] => [
    ...[result.channels, result.per_ip, result.threads, result.lanes, result.urls_per_second].map(showCount),
    result.mb_per_second.toFixed(1),
    result.over_limit.toFixed(2),
    result.balance.toFixed(2),
    showCount(result.peak_mb),
    showCount(result.broken),
  ];
  const [head, ...lines] = showTable([heads, ...results.map(cells)], []).map((line) => `  ${line}`);
  const groups = Object.entries(TITLES).flatMap(([group, title]) => {
    const own = lines.filter((_, index) => results[index]?.group === group);
    return own.length > 0 ? ["", title, head as string, ...own] : [];
  });
  const places = `${plural(web.hosts, "host")} (${web.slow} slow, ${web.dead} dead) at ${plural(web.addresses, "address", "addresses")}`;
  return [
    `Simulated web: ${plural(web.urls, "URL")} on ${places}, delay ${showSeconds(web.delay_seconds)}`,
    ...groups,
    "",
    "x limit: time over the polite limit. balance: the fullest channel over the mean. broken: promises, as the servers counted.",
    command ? `Recommended: ${command}` : "No setting kept every promise: is the machine too busy to measure on?",
  ];
}
