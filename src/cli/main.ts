#!/usr/bin/env node
/** The command line: it parses, calls the library, and turns the outcome into an exit code. */
import { constants } from "node:os";
import { HaltError, UsageError } from "../index.js";
import { keepHeapsSmall } from "../runtime/memory.js";
import { VERSION } from "../runtime/version.js";
import { parseArguments } from "./arguments.js";
import { COMMANDS } from "./commands.js";
import { COMPLETING, complete } from "./completion.js";
import { outliveTerminal, print, say } from "./terminal.js";

const stopping = new AbortController();
let stoppedWith = 0;

for (const signal of ["SIGINT", "SIGTERM"] as const) {
  // A second signal has its usual effect, which loses nothing either.
  process.once(signal, () => {
    stoppedWith ||= 128 + constants.signals[signal];
    stopping.abort();
  });
}

outliveTerminal();

async function main(): Promise<number> {
  const words = process.argv.slice(2);
  if (words[0] === COMPLETING) return complete(words, COMMANDS).then(() => 0);
  const { name, named, operands, options, asks } = parseArguments(words);
  if (asks === "version") return print(VERSION).then(() => 0);
  if (asks === "help") {
    const { help } = await import("./help.js");
    const lines = help(named ? name : undefined, Math.min(process.stdout.columns || 100, 120));
    return print(...lines).then(() => 0);
  }
  if (operands.length === 0 || !operands.every((operand) => operand.includes("://"))) keepHeapsSmall();
  return COMMANDS[name].run(operands, options, stopping.signal);
}

function explain(error: unknown): number {
  if (stoppedWith && error === stopping.signal.reason) return stoppedWith;
  if (error instanceof UsageError || error instanceof HaltError) {
    say(`politeget: ${error.message}`);
    return error instanceof UsageError ? 2 : 3;
  }
  say("politeget: this is a bug. What was finished is saved, and the same command goes on from there.");
  say(...String((error as Error | undefined)?.stack ?? error).split("\n"));
  return 3;
}

const code = await main().catch(explain);
process.exitCode ||= stoppedWith || code;
// Output that nobody takes must not keep a stopped run alive.
if (stoppedWith) setTimeout(() => process.exit(), 200).unref();
