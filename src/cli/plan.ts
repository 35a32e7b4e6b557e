import { ASSUMPTIONS, CONNECTION_SPEED, CORES } from "../commands/plan/options.js";
import type { Plan } from "../index.js";
import { GROUPS } from "../options.js";
import { plural, showCount, showSeconds, showTable } from "../runtime/units.js";
import { flag } from "../values/kinds.js";
import type { Command } from "./command.js";
import { onThread } from "./on-thread.js";
import { print, say } from "./terminal.js";

const CAUSES: Record<NonNullable<Plan["limited_by"]>, string> = {
  delay: "the delay of",
  cap: "the cap of",
  "ip-delay": "the --ip-delay of",
  lanes: "the number of lanes",
  bandwidth: "bandwidth",
  "max-hosts": "--max-hosts",
  cpu: "the CPU",
};

export const plan: Command = {
  operands: "[LIST...]",
  summary: "Predict a run's time and what sets it. It resolves hosts, and fetches only the lists of -i",
  options: {
    Assumptions: { ...ASSUMPTIONS, connectionSpeed: CONNECTION_SPEED, cores: CORES },
    ...GROUPS,
    Watching: { ...GROUPS.Watching, json: { kind: flag, help: "Print the plan as one JSON object" } },
  },
  examples: [
    ["politeget plan urls.txt --delay 500ms --file-size 200k --bandwidth 50M", "Predict a run on a 50 MB/s line"],
    ["politeget plan urls.txt --min-delay 10ms --resize border --cores 16", "Predict an image job on a larger machine"],
  ],
  async run(lists, options, signal) {
    const found = await onThread(signal, "plan", { ...options, lists });
    if (!options.quiet) say(...found.notes);
    await print(...(options.json ? [JSON.stringify(found)] : inWords(found)));
    return 0;
  },
};

function inWords(found: Plan): string[] {
  const { rows, invalid, hosts, unresolved, addresses, seconds, limit_seconds } = found;
  const { bottleneck, limited_by, advice, slowest, channels, at_best, assumptions = [] } = found;
  const inBrackets = (count: number, what: string): string => (count > 0 ? ` (${showCount(count)} ${what})` : "");
  const head = `${plural(rows, "row")}${inBrackets(invalid, "invalid")} on ${plural(hosts, "host")}${inBrackets(unresolved, "unresolved")} at ${plural(addresses, "address", "addresses")}`;
  if (!limited_by) return [head, "There is nothing to fetch."];
  const cause = CAUSES[limited_by];
  const limits = slowest.map((bound) => [
    `  ${bound.name}`,
    showCount(bound.rows),
    showSeconds(bound.seconds),
    bound.cause,
  ]);
  return [
    head,
    `The run takes about ${showSeconds(seconds)}${at_best?.given ? " at best" : ""}. The polite limit is ${showSeconds(limit_seconds)}.`,
    `What sets the time: ${cause}${cause.endsWith(" of") ? ` ${bottleneck}` : ""}.${advice ? ` ${advice}` : ""}`,
    "",
    ...tails(found),
    "",
    ...showTable([["Slowest", "rows", "time", "by"], ...limits], [0, 3]),
    "",
    `Rows by channel: ${channels.map(showCount).join("  ")}`,
    "",
    "Assumed:",
    ...assumptions.map((sentence) => `  ${sentence}`),
  ];
}

function tails({ tail, at_best }: Plan): string[] {
  const line = (name: string, { p90, p99, all }: NonNullable<Plan["tail"]>): string[] => [
    `  ${name}`,
    ...[p90, p99, all].map(showSeconds),
  ];
  const lines = [["Rows done", "90%", "99%", "all"]];
  if (tail && !at_best?.given) lines.push(line("this run", tail));
  if (at_best) lines.push(line(`with --min-delay ${showSeconds(at_best.min_delay)}, at best`, at_best.tail));
  return showTable(lines);
}
