import { writeFile } from "node:fs/promises";
import { UsageError } from "../index.js";
import { messageOf } from "../model/errors.js";
import { flag, text } from "../values/kinds.js";
import type { Command } from "./command.js";
import { onThread } from "./on-thread.js";
import { emit } from "./terminal.js";

export const report: Command = {
  operands: "DIR",
  summary: "Write one HTML page about the run",
  options: {
    Options: {
      out: { kind: text("FILE"), shown: "standard output", help: "Where the page goes" },
      host: {
        kind: text("HOST"),
        shown: "all",
        help: "Show only this host, so that you can send the report to its owner",
      },
      images: { kind: flag, help: "Show some pictures with their captions, and those that repeat most" },
    },
  },
  async run([output], { out, ...options }, signal) {
    const page = await onThread(signal, "report", output as string, options);
    if (out === undefined) await emit(page, signal);
    else {
      await writeFile(out as string, page).catch((error: unknown) => {
        throw new UsageError(`--out ${out} cannot be written: ${messageOf(error)}`);
      });
    }
    return 0;
  },
};
