import { download, type Run, UsageError } from "../index.js";
import { stringifyJson } from "../json.js";
import { GROUPS } from "../options.js";
import type { Command } from "./command.js";
import { emit, outputClosed, say } from "./terminal.js";

export const get: Command = {
  operands: "[LIST...]",
  summary: "Download. A LIST is a file, a folder of lists, a URL, or - for standard input",
  options: GROUPS,
  async run(lists, options, signal) {
    if (lists.length === 0 && !options.output && !options.config) {
      throw new UsageError("name a list or a URL to download, or go on with -o DIR. See politeget --help");
    }
    const run = download({ ...options, lists, signal });
    run.on("note", say).on("warning", (text) => say(`warning: ${text}`));
    if (options.verbose) {
      run.on("getting", ({ worker, url }) => say(`getting ${worker} ${url}`));
      run.on("done", ({ worker, url, outcome }) => say(`done ${worker} ${url} ${outcome}`));
    }
    if (options.json) await printResults(run);
    return (await run.finished).success ? 0 : 1;
  },
};

/** The download goes on when nobody reads them any more. */
async function printResults(run: Run): Promise<void> {
  for await (const result of run) {
    if (outputClosed) return;
    await emit(`${stringifyJson(result)}\n`);
  }
}
