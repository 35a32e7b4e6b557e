import { encodeManifest, type ManifestFormat, type Status, UsageError } from "../index.js";
import { OPTIONS } from "../options.js";
import { abortable } from "../runtime/abort.js";
import { choice, flag, text } from "../values/kinds.js";
import type { Command } from "./command.js";
import { emit, outputClosed } from "./terminal.js";

export const manifest: Command = {
  operands: "DIR",
  summary: "Print one result for each row; works during a run",
  options: {
    Options: {
      format: { kind: choice("jsonl", "csv", "parquet", "xlsx"), default: "jsonl", help: "Format of the output" },
      flat: {
        kind: flag,
        help: "Put the list's own columns first, each a column, in place of meta; xlsx is always flat",
      },
      status: {
        kind: text("STATUS"),
        help: "Only ok, failed, skipped, invalid or pending rows, or several with commas",
      },
      where: {
        ...OPTIONS.where,
        help: "Only the rows for which this SQL condition on their columns and results is true",
      },
    },
  },
  examples: [
    ["politeget manifest out --status failed --format csv > failed.csv", "The failures, as a list to use again"],
    ["politeget manifest out --format xlsx > results.xlsx", "Your sheet, with what became of each row"],
  ],
  async run([output], options, signal) {
    const format = options.format as ManifestFormat | undefined;
    const status = (options.status as string | undefined)?.split(",") as Status[] | undefined;
    if ((format === "parquet" || format === "xlsx") && process.stdout.isTTY)
      throw new UsageError(`--format ${format} is binary: send it to a file, with > manifest.${format}`);
    const { flat, where } = options as { flat?: boolean; where?: string };
    const printAll = async (): Promise<void> => {
      for await (const piece of encodeManifest(output as string, { format, status, flat, where })) {
        if (outputClosed) break;
        await emit(piece, signal);
      }
    };
    // With --status, many rows may be read between two pieces.
    await abortable(printAll(), signal);
    return 0;
  },
};
