import { REPACK_OPTIONS } from "../commands/repack/options.js";
import { repack as pack, type RepackOptions } from "../index.js";
import { OPTIONS } from "../options.js";
import { plural, showCount } from "../runtime/units.js";
import { showFolder } from "./closing.js";
import type { Command } from "./command.js";
import { bar, Screen } from "./screen.js";

const NONE_PASSES =
  "warning: no ok row passes --where. A name that is also a field of the results, such as status or a resized picture's width, " +
  "means that field. For the list's own column, write list_status or list_width";

export const repack: Command = {
  operands: "DIR",
  summary: "Write the ok rows as new archives or Parquet files: chosen, shuffled, or without repeats",
  options: { Options: { ...REPACK_OPTIONS, quiet: OPTIONS.quiet } },
  examples: [
    ["politeget repack out -o train --shuffle --unique", "Make evenly mixed shards to train on"],
    ["politeget repack out -o hub --format parquet --where 'similarity > 0.3'", "Make a data set for Hugging Face"],
  ],
  async run([folder = ""], { quiet, ...given }, signal) {
    const options = given as unknown as RepackOptions;
    let [line, share] = ["reading the rows", 0];
    const screen = new Screen(!!quiet, { lines: (width) => [`${bar(share, width)} ${line}`], line: () => line });
    const { samples, archives, repeats } = await pack(folder, {
      ...options,
      signal,
      onProgress({ rows, scannedRows, samples, totalSamples }) {
        share = samples > 0 ? samples / totalSamples : 0;
        line =
          samples > 0
            ? `${showCount(samples)} of ${plural(totalSamples, "sample")} written`
            : `${showCount(scannedRows)} of ${plural(rows, "row")} read`;
      },
    }).finally(() => screen.close());
    if (samples === 0 && options.where) screen.say(NONE_PASSES);
    const without = options.unique ? `, leaving out ${plural(repeats, "repeat")}` : "";
    screen.say(
      `Wrote ${plural(samples, "sample")} as ${plural(archives, options.format === "parquet" ? "Parquet file" : "archive")} into ${options.upload ?? showFolder(options.output)}${without}`,
    );
    return 0;
  },
};
