import { download, HaltError, type Run, UsageError } from "../index.js";
import { stringifyJson } from "../model/json.js";
import { GROUPS, type Options } from "../options.js";
import { plural } from "../runtime/units.js";
import { readOptions } from "../settings/settings.js";
import { closingLines, nextCommand, stoppingLines } from "./closing.js";
import type { Command } from "./command.js";
import { progressLine, progressLines, requestLines } from "./progress.js";
import { Screen } from "./screen.js";
import { emit, outputClosed, say } from "./terminal.js";

export const get: Command = {
  operands: "[LIST...]",
  summary:
    "Download. A LIST is a file, a folder of lists, - for standard input, or a URL to save; -i reads a list at a URL",
  options: GROUPS,
  examples: [
    ["politeget urls.txt -o out", "Download a list; run it again to go on after any stop"],
    ["politeget urls.txt -o out --min-delay 10ms", "Go faster on large hosts that show that they can take it"],
    ["politeget laion.parquet -o out --layout tar --caption-column TEXT", "Make WebDataset archives"],
    ["politeget plan urls.txt", "See first how long it will take, and why"],
  ],
  async run(lists, options: Options, signal) {
    if (lists.length === 0 && !options.output && !options.config && !options.input) {
      throw new UsageError("name a list or a URL to download, or go on with -o DIR. See politeget --help");
    }
    // The config file may set these too.
    const { quiet, verbose, json, output } = readOptions(options);
    // The folder remembers the config file, so only flags must be given again.
    const { header, handler, tokenCommand, redis } = readOptions({ ...options, config: undefined });
    const headers = header.map(([name]) => name);
    const again = nextCommand(output, { handler, headers, hasToken: !!tokenCommand, redis, run: options.run });
    const run = download({ ...options, lists, signal });
    const screen = new Screen(quiet, {
      lines: (width) => progressLines(run.progress(), width),
      line: () => progressLine(run.progress()),
    });
    run.on("note", (text) => screen.say(text)).on("warning", (text) => screen.say(`warning: ${text}`));
    if (verbose) printRequests(run, screen);
    try {
      if (json) await printResults(run, screen, signal);
      const summary = await run.finished.finally(() => screen.close());
      if (!quiet) say(...(await closingLines(summary, again, signal)));
      else if (summary.unreadSitemaps) say(`politeget: ${plural(summary.unreadSitemaps, "sitemap")} could not be read`);
      else if (!summary.success)
        say(`politeget: ${plural(summary.counts.failed + summary.counts.invalid, "row")} failed`);
      return summary.success ? 0 : 1;
    } catch (error) {
      await run.finished.catch(() => {});
      screen.close();
      const { counts } = run.progress();
      if ((signal.aborted || error instanceof HaltError) && Object.values(counts).some((count) => count > 0))
        screen.say(...stoppingLines(counts, again));
      throw error;
    }
  },
};

function printRequests(run: Run, screen: Screen): void {
  const { getting, done } = requestLines((line) => {
    screen.clear();
    say(line);
  });
  run.on("getting", getting).on("done", done);
}

/** The download goes on when nobody reads them any more. */
async function printResults(run: Run, screen: Screen, signal: AbortSignal): Promise<void> {
  for await (const result of run) {
    if (outputClosed) return;
    if (process.stdout.isTTY) screen.clear();
    await emit(`${stringifyJson(result)}\n`, signal);
  }
}
