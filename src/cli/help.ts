/** The help, from the commands' own tables. */
import wrapAnsi from "wrap-ansi";
import { dashed } from "../options.js";
import type { OptionTable } from "./command.js";
import { COMMANDS, type CommandName } from "./commands.js";

const INDENT = 32;

const EXITS =
  "Exit codes: 0 all ok, 1 some rows failed, 2 wrong usage or list, 3 halted (run it again), 130 or 143 stopped.";

export function usageOf(name: string, { kind, alias }: OptionTable[string]): string {
  return `${alias ? `-${alias}, ` : ""}--${dashed(name)} ${kind.shape}`.trim();
}

export function defaultOf(option: OptionTable[string]): string {
  return option.shown ?? (option.default === false ? "" : String(option.default ?? ""));
}

const wrap = (text: string, width: number): string[] => wrapAnsi(text, width).split("\n");

function entry(term: string, text: string, width: number): string[] {
  const indent = width >= 70 ? INDENT : 6;
  const lines = wrap(text, Math.max(width - indent, 20)).map((line) => " ".repeat(indent) + line);
  const head = `  ${term}`;
  return head.length + 2 > indent ? [head, ...lines] : [head + (lines[0] ?? "").slice(head.length), ...lines.slice(1)];
}

/** Without a command's name, it is the help of the program as a whole. */
export function help(name: CommandName | undefined, width: number): string[] {
  const { operands, summary, options, examples = [] } = COMMANDS[name ?? "get"];
  const section = (title: string, lines: string[]): string[] => (lines.length > 0 ? ["", `${title}:`, ...lines] : []);
  const commands = Object.entries(COMMANDS).flatMap(([command, { operands, summary }]) =>
    entry(`${command === "get" ? "[get]" : command} ${operands}`, summary, width),
  );
  const groups = Object.entries(options).flatMap(([title, table]) =>
    section(
      title,
      Object.entries(table).flatMap(([key, option]) =>
        entry(usageOf(key, option), option.help + (defaultOf(option) && ` (default: ${defaultOf(option)})`), width),
      ),
    ),
  );
  const about =
    "Downloads a list of URLs as fast as politeness allows: by default one request a second to each host, and at most 4 at once to each address.";
  return [
    `Usage: politeget ${name ? `${name} ${operands}`.trim() : "LIST... -o DIR"} [options]`,
    "",
    ...wrap(name ? summary : about, width),
    ...section(
      "Examples",
      examples.flatMap(([command, meaning]) => [`  # ${meaning}`, `  ${command}`]),
    ),
    ...(name ? [] : section("Commands (each has its own --help)", commands)),
    ...groups,
    "",
    ...wrap(
      `Durations are like 250ms, 3s or 2m, and sizes like 500k, 20M or 1G. ${EXITS} Also: -h, --help; -V, --version.`,
      width,
    ),
  ];
}
