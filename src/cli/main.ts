#!/usr/bin/env node
/** The command line: it parses, calls the library, and turns the outcome into an exit code. */
import { existsSync, statSync } from "node:fs";
import { HaltError, UsageError } from "../index.js";
import { keepHeapsSmall } from "../runtime/memory.js";
import { VERSION } from "../runtime/version.js";
import { parseArguments } from "./arguments.js";
import { COMMANDS } from "./commands.js";
import { COMPLETING, complete } from "./completion.js";
import { StopSignals } from "./signals.js";
import { outliveTerminal, print, say } from "./terminal.js";

const stopping = new StopSignals();
outliveTerminal();

/** A URL, or a file of about 200 rows at most. */
function isShortList(operand: string): boolean {
  const file = existsSync(operand) ? statSync(operand) : undefined;
  return file ? file.isFile() && file.size < 16 * 1024 : operand.includes("://");
}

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
  if (operands.length === 0 || !operands.every(isShortList)) keepHeapsSmall();
  return COMMANDS[name].run(operands, options, stopping.signal, stopping);
}

function explain(error: unknown): number {
  if (stopping.signal.aborted && error === stopping.signal.reason) return stopping.exitCode;
  if (error instanceof UsageError || error instanceof HaltError) {
    say(`politeget: ${error.message}`);
    return error instanceof UsageError ? 2 : 3;
  }
  say("politeget: this is a bug. What was finished is saved, and the same command goes on from there.");
  say(...String((error as Error | undefined)?.stack ?? error).split("\n"));
  return 3;
}

const code = await main().catch(explain);
process.exitCode ||= stopping.exitCode || code;
stopping.commandEnded();
