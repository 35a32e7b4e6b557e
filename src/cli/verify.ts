import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { OPTIONS } from "../options.js";
import { plural, showBytes, showCount } from "../runtime/units.js";
import { readOptions } from "../settings/settings.js";
import { flag } from "../values/kinds.js";
import { type NextCommand, nextCommand } from "./closing.js";
import type { Command } from "./command.js";
import { onThread } from "./on-thread.js";
import { bar, Screen } from "./screen.js";
import { uploadLine } from "./status.js";
import { print } from "./terminal.js";

/** Of the files with a fault, and of the archives that are written again. */
const MOST_NAMED = 20;

async function commandFor(output: string): Promise<NextCommand> {
  const last = (await import("../frontier/db/folder.js")).recall(output);
  const config = last?.options.config;
  const inFile = config && existsSync(config) ? readOptions({ config }) : undefined;
  const headers = last?.headers.filter((name) => !inFile?.header.some(([given]) => given === name)) ?? [];
  return nextCommand(output, { handler: last?.handler, headers, hasToken: !!last?.hasToken && !inFile?.tokenCommand });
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
    let [line, share] = ["", 0];
    const [faulty, repacked] = [new Set<string>(), [] as string[]];
    const screen = new Screen(!!quiet, { lines: (width) => [`${bar(share, width)} ${line}`], line: () => line });
    const found = await onThread(signal, "verify", output, {
      threads: threads as number | undefined,
      onProgress({ files, bytes, totalFiles, totalBytes }) {
        line = `${showCount(files)} of ${plural(totalFiles, "file")}, ${showBytes(bytes)} of ${showBytes(totalBytes)}`;
        share = (bytes + files) / (totalBytes + totalFiles);
      },
      onFault({ row, path, fault }) {
        if (faulty.has(path) || faulty.size > MOST_NAMED) return;
        screen.say(faulty.add(path).size > MOST_NAMED ? "and more" : `${fault}: ${path} (row ${row})`);
      },
      onRepack: (archive) => repacked.push(archive),
    }).finally(() => screen.close());

    const { files, bytes, damaged, missing } = found;
    const faults = damaged + missing;
    const verdict = faults === 0 ? "all whole" : `${showCount(damaged)} damaged, ${showCount(missing)} missing`;
    if (json) await print(JSON.stringify(found));
    screen.say(`Checked ${plural(files, "file")} (${showBytes(bytes)}): ${verdict}`);
    if (repacked.length > 0) {
      const names = [...repacked.slice(0, MOST_NAMED), ...(repacked.length > MOST_NAMED ? ["and more"] : [])];
      screen.say(
        `Wrote ${plural(repacked.length, "archive")} again with the samples that are whole: ${names.join(", ")}`,
      );
    }
    const { upload } = await onThread(signal, "status", output, {});
    if (upload?.items) screen.say(uploadLine(upload));
    if (faults > 0 || upload?.items) {
      const { command, notes } = await commandFor(resolve(output));
      const purpose = faults > 0 ? "Those rows are pending now. To fetch them again" : "To upload the rest";
      screen.say(`${purpose}: ${command}`, ...notes);
    }
    return faults + repacked.length > 0 ? 1 : 0;
  },
};
