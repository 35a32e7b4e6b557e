import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { verify as check } from "../index.js";
import { OPTIONS } from "../options.js";
import { plural, showBytes, showCount } from "../runtime/units.js";
import { flag } from "../settings/kinds.js";
import { readOptions } from "../settings/settings.js";
import { type NextCommand, nextCommand } from "./closing.js";
import type { Command } from "./command.js";
import { bar, Screen } from "./screen.js";
import { print } from "./terminal.js";

const NAMED_FAULTS = 20;

async function commandFor(output: string): Promise<NextCommand> {
  const last = (await import("../frontier/db/folder.js")).recall(output);
  const config = last?.options.config;
  const inFile = config && existsSync(config) ? readOptions({ config }).header.map(([name]) => name) : [];
  const headers = last?.headers.filter((name) => !inFile.includes(name)) ?? [];
  return nextCommand(output, { handler: last?.handler, headers });
}

export const verify: Command = {
  operands: "DIR",
  summary: "Hash what is stored; damaged or missing rows become pending",
  options: {
    Options: {
      threads: { ...OPTIONS.threads, shown: "cores", help: "Threads that hash" },
      quiet: OPTIONS.quiet,
      json: { kind: flag, help: "Print the counts as one JSON object" },
    },
  },
  async run([output = ""], { threads, quiet, json }, signal) {
    let [line, share, faults] = ["", 0, 0];
    const screen = new Screen(!!quiet, { lines: (width) => [`${bar(share, width)} ${line}`], line: () => line });
    const found = await check(output, {
      threads: threads as number | undefined,
      signal,
      onProgress({ files, bytes, totalFiles, totalBytes }) {
        line = `${showCount(files)} of ${plural(totalFiles, "file")}, ${showBytes(bytes)} of ${showBytes(totalBytes)}`;
        share = (bytes + files) / (totalBytes + totalFiles);
      },
      onFault: ({ row, path, fault }) => ++faults <= NAMED_FAULTS && screen.say(`${fault}: ${path} (row ${row})`),
    }).finally(() => screen.close());

    const { files, bytes, damaged, missing, repacked } = found;
    const verdict = faults === 0 ? "all whole" : `${showCount(damaged)} damaged, ${showCount(missing)} missing`;
    if (json) await print(JSON.stringify(found));
    screen.say(`Checked ${plural(files, "file")} (${showBytes(bytes)}): ${verdict}`);
    if (repacked > 0) screen.say(`Wrote ${plural(repacked, "archive")} again with the samples that are whole`);
    if (faults > 0) {
      const { command, notes } = await commandFor(resolve(output));
      screen.say(`Those rows are pending now. To fetch them again: ${command}`, ...notes);
    }
    return faults + repacked > 0 ? 1 : 0;
  },
};
