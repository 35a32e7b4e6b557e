/** From the words of a command line to a command, its operands and its options. */
import { existsSync } from "node:fs";
import { Parser } from "yargs/helpers";
import { UsageError } from "../index.js";
import { dashed } from "../options.js";
import { suggestion } from "../settings/spelling.js";
import type { OptionTable } from "./command.js";
import { COMMANDS, type CommandName } from "./commands.js";
import { adviceFor } from "./img2dataset.js";

export interface Invocation {
  name: CommandName;
  /** The command's name was typed, and not left to default to `get`. */
  named: boolean;
  operands: string[];
  options: Record<string, unknown>;
  asks: "help" | "version" | undefined;
}

const CONFIGURATION = {
  "camel-case-expansion": false,
  "dot-notation": false,
  "parse-numbers": false,
  "parse-positional-numbers": false,
  "greedy-arrays": false,
  "strip-aliased": true,
};

export function parseArguments(words: string[]): Invocation {
  if (words.length === 0)
    throw new UsageError("name a list or a URL to download, as in: politeget urls.txt -o out. See politeget --help");
  if (words[0] === "help" && !existsSync("help")) return parseArguments([...words.slice(1), "--help"]);
  const named = Object.hasOwn(COMMANDS, words[0] ?? "");
  const name = named ? (words[0] as CommandName) : "get";
  const table = Object.assign({}, ...Object.values(COMMANDS[name].options)) as OptionTable;
  const known = new Map(Object.entries(table).map(([key, option]) => [dashed(key), { key, ...option }]));
  const flags = [...known].filter(([, { kind }]) => kind.shape === "").map(([flag]) => flag);
  const valued = [...known.keys()].filter((flag) => !flags.includes(flag));
  const aliases = [...known].flatMap(([flag, { alias }]) => (alias ? [[flag, alias]] : []));
  const { argv, error } = Parser.detailed(words.slice(Number(named)), {
    boolean: [...flags, "help", "version"],
    string: valued,
    narg: Object.fromEntries(valued.map((flag) => [flag, 1])),
    alias: Object.fromEntries([...aliases, ["help", "h"], ["version", "V"]]),
    configuration: CONFIGURATION,
  });
  const { _: given, help, version, ...typed } = argv as Record<string, unknown>;
  const operands = given as string[];
  const asks = help ? "help" : version ? "version" : undefined;
  if (asks) return { name, named, operands, options: {}, asks };

  const options = Object.entries(typed).map(([flag, value]) => {
    const option = known.get(flag);
    const advice = option ? undefined : adviceFor(flag);
    if (advice && name === "get") throw new UsageError(advice);
    if (!option)
      throw new UsageError(
        `${flag.length > 1 ? "--" : "-"}${flag} is not an option of ${name}${suggestion(flag, [...known.keys(), "help", "version"], "--")}`,
      );
    return [option.key, Array.isArray(value) && !option.kind.repeatable ? value.at(-1) : value];
  });
  const lacking = error && /following: (\S+)/.exec(error.message)?.[1];
  if (lacking)
    throw new UsageError(`--${aliases.find(([, alias]) => alias === lacking)?.[0] ?? lacking} needs a value`);
  if (error) throw new UsageError(error.message);
  checkOperands(name, named, operands);
  return { name, named, operands, options: Object.fromEntries(options), asks };
}

function checkOperands(name: CommandName, named: boolean, operands: string[]): void {
  const [first = ""] = operands;
  const wanted: string = COMMANDS[name].operands;
  if (!named && /^[a-z]+$/.test(first) && !existsSync(first)) {
    if (Object.hasOwn(COMMANDS, first)) throw new UsageError(`the command comes first: politeget ${first} ...`);
    throw new UsageError(
      `${first} is neither a command nor a file${suggestion(first, Object.keys(COMMANDS), "politeget ")}`,
    );
  }
  const least = wanted === "" || wanted.startsWith("[") ? 0 : 1;
  const most = wanted.includes("...") ? Infinity : Math.min(wanted.length, 1);
  if (operands.length < least || operands.length > most)
    throw new UsageError(`usage: politeget ${name} ${wanted} [options]`);
}
