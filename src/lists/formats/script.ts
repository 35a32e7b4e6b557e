/** A shell script of `wget` and `curl` commands. It is parsed a line at a time, and never run. */

import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";
import { UsageError } from "../../model/errors.js";
import type { Row } from "../../model/row.js";
import { badRow, makeRow, unwrapped } from "../entries.js";
import { type LineBatch, MAX_RECORD, tooLong } from "../lines.js";
import type { Context, Opened } from "../row.js";
import { Likeness, likeness } from "../urls.js";
import { type Downloads, downloadsOf, type Program } from "./download-command.js";
import { rowsOfLine } from "./text.js";

/** The parsers take more than linear time for very many words, and for substitutions inside each other. */
const LONGEST_COMMAND = 100_000;
const MOST_SUBSTITUTIONS = 16;
const SUBSTITUTION = /[$<>]\(|\$\{/g;

const PROGRAM = /(?:^|\/)(wget|curl)2?(?:\.exe)?$/;
const WRAPPER = /^(nohup|sudo|exec)$/;
const PRINTS = /^(echo|printf)$/;

/** A line that has a URL, or gives one of the programs a variable. */
const MAY_DOWNLOAD = /:\/\/|\b(wget|curl)\b[^$`]{0,500}[$`]/i;

/** What can be understood without a shell: commands in a row, whose words are plain or quoted text. */
const SEQUENCES = new Set(["Script", "Statement", "AndOr"]);
const PLAIN_PARTS = new Set(["Word", "Literal", "SingleQuoted", "DoubleQuoted", "AnsiCQuoted", "Glob"]);

const NEEDS_SHELL = { problem: "only a shell could tell what this line downloads, and scripts are never run" };

export function openScript(lines: AsyncIterable<LineBatch>, context: Context): Opened {
  return { description: "script of wget or curl commands", batches: batchesOf(lines, context) };
}

async function* batchesOf(batches: AsyncIterable<LineBatch>, context: Context): AsyncGenerator<Row[]> {
  const warned = new Set<string>();
  let hasUrl = false;
  let problem: string | undefined;
  for await (const commands of commandLines(batches, context.label)) {
    const rows = commands.flatMap(({ text, line }) => rowsOf(text, line, context, warned));
    for (const { target } of rows) {
      if (target instanceof URL) hasUrl = true;
      else problem ??= target.message;
    }
    yield rows;
  }
  if (!hasUrl && problem) throw new UsageError(`${problem}. No other line has a usable URL: give a list of the URLs`);
}

/** Lines that end in a backslash are joined with the next. Comments are left out. */
async function* commandLines(batches: AsyncIterable<LineBatch>, label: string) {
  let open: { text: string; line: number } | undefined;
  for await (const { first, lines } of batches) {
    const commands = [];
    for (const [index, written] of lines.entries()) {
      if (!open && /^\s*(#|$)/.test(written)) continue;
      const text = written.trimEnd();
      const goesOn = text.endsWith("\\");
      open ??= { text: "", line: first + index };
      open.text += goesOn ? text.slice(0, -1) : text;
      if (open.text.length > MAX_RECORD) throw tooLong(label, open.line, "command");
      if (goesOn) continue;
      commands.push(open);
      open = undefined;
    }
    yield commands;
  }
  if (open) yield [open];
}

/** `warned` holds the options that have had their warning. */
function rowsOf(written: string, line: number, context: Context, warned: Set<string>): Row[] {
  const text = written.trim();
  // Some scripts feed a loop from a block of bare URLs.
  if (likeness(unwrapped(text)) >= Likeness.hostAndPath) return rowsOfLine(text, line, context);
  return downloadsIn(text).flatMap((downloads) => {
    // The line itself may hold a password, so the row shows only its URL.
    if ("problem" in downloads)
      return badRow(/\b[a-z]{3,5}:\/\/[^\s"']+/i.exec(text)?.[0] ?? `line ${line}`, downloads.problem, context, line);
    for (const login of downloads.logins.filter((option) => !warned.has(option))) {
      warned.add(login);
      context.warn(`${context.label}, line ${line}: ${login} is ignored. Give logins with --netrc-file or --cookies`);
    }
    return downloads.requests.map((request, index) => makeRow(request, context, line, { n: index + 1 }));
  });
}

/** None for a line such as `set -e` or `mkdir data`. */
function downloadsIn(text: string): Downloads[] {
  if (text.length > LONGEST_COMMAND) return [{ problem: "the command is longer than 100,000 characters" }];
  if ((text.match(SUBSTITUTION)?.length ?? 0) > MOST_SUBSTITUTIONS) return MAY_DOWNLOAD.test(text) ? [NEEDS_SHELL] : [];
  const script = parse(text);
  const steps = script.errors?.length ? [script] : stepsOf(script);
  return steps.flatMap((step) => {
    const otherwise = MAY_DOWNLOAD.test(text.slice(step.pos, step.end)) ? [NEEDS_SHELL] : [];
    if (step.type !== "Command" || !step.name) return otherwise;
    const words = [step.name, ...step.args];
    const [name = "", ...args] = words
      .slice(WRAPPER.test(step.name.value) ? 1 : 0)
      .map((word) => (word.type === "Word" ? word.value : word.text));
    const program = PROGRAM.exec(name)?.[1] as Program | undefined;
    if (!program) return PRINTS.test(name) ? [] : otherwise;
    const output = outputOf(step);
    if (!words.every(isPlain) || (output && !isPlain(output))) return NEEDS_SHELL;
    // A shell would cut `?a=1&b=2` at the `&`, and fetch another file than was meant.
    if (/^(&[^\s&>]|;[\w.%-]+=)/.test(text.slice(step.end, step.end + 100)))
      return { problem: "a shell would end the URL at its & or ;. Put the URL in quotes" };
    return downloadsOf(program, args, output?.value);
  });
}

/** The commands that stand in a row, and whatever else does, such as a pipe or a loop. */
function stepsOf(node: SyntaxNode): SyntaxNode[] {
  return SEQUENCES.has(node.type) ? childrenOf(node).flatMap(stepsOf) : [node];
}

function isPlain(node: SyntaxNode): boolean {
  return PLAIN_PARTS.has(node.type) && childrenOf(node).every(isPlain);
}

function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  return children;
}

/** The file after `>`. */
function outputOf({ redirects }: Command) {
  const targets = redirects.map((redirect) =>
    redirect.operator === ">" && !redirect.descriptor ? redirect.target : undefined,
  );
  return targets.findLast((target) => target && !target.value.startsWith("/dev/"));
}
