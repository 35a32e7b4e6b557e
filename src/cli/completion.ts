import { UsageError } from "../index.js";
import { dashed } from "../options.js";
import type { Command } from "./command.js";

/** The word that yargs's script calls us back with. */
export const COMPLETING = "--get-yargs-completions";

export const completion: Command = {
  operands: "",
  summary: "Print a script that completes commands and options in bash or zsh",
  options: {},
  examples: [["politeget completion >> ~/.bashrc", "Turn it on for bash"]],
  async run() {
    const { default: yargs } = await import("yargs");
    if (/fish$/.test(process.env.SHELL ?? "")) throw new UsageError("completion is for bash and zsh");
    yargs([]).scriptName("politeget").showCompletionScript();
    return 0;
  },
};

/** Prints the words that can come next. With none, the shell offers file names. */
export async function complete(words: string[], commands: Record<string, Command>): Promise<void> {
  const { default: yargs } = await import("yargs");
  const [, , first = "", ...rest] = words;
  const current = rest.at(-1) ?? first;
  const command = (rest.length > 0 && Object.hasOwn(commands, first) ? commands[first] : commands.get) as Command;
  const options = Object.values(command.options).flatMap((table) => Object.entries(table));
  const shape = options.find(([name]) => `--${dashed(name)}` === words.at(-2))?.[1].kind.shape ?? "";
  const candidates = current.startsWith("-")
    ? [...options.map(([name]) => `--${dashed(name)}`), "--help"]
    : rest.length === 0
      ? Object.keys(commands)
      : shape.split("|").filter((choice) => /^[a-z]/.test(choice));
  const fitting = candidates.filter((word) => word.startsWith(current));
  await yargs(words)
    .exitProcess(false)
    .help(false)
    .version(false)
    .completion("completion", () => fitting)
    .parseAsync();
}
