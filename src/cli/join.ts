import { type JoinOptions, join as serve } from "../index.js";
import { OPTIONS } from "../options.js";
import type { Command } from "./command.js";
import { requestLines } from "./progress.js";
import { say } from "./terminal.js";

const { redis, config, run, output, threads, handler, limitRate, verbose, quiet } = OPTIONS;

/** Rented machines are switched off about 30 s after their SIGTERM. */
const UPLOAD_TIME = 25_000;

export const join: Command = {
  operands: "",
  summary: "Help with a download that another machine started with --redis",
  options: {
    Options: {
      redis: { ...redis, help: "The Redis that the run uses" },
      output: {
        ...output,
        help: "The run's folder, where this machine mounts it; or, if the run has --upload, a folder on this machine's own disk",
      },
      run,
      threads: { ...threads, shown: "cores" },
      handler,
      limitRate: { ...limitRate, help: "Bytes a second, for this machine" },
      config: { ...config, help: "A TOML file with these options, which keeps a password off the command line" },
      verbose,
      quiet,
    },
  },
  examples: [["politeget join --redis redis://coordinator -o /mnt/data/out", "Add this machine to the run"]],
  async run(_, { verbose, quiet, ...options }, signal, signals) {
    const on = {
      ...(!quiet && { note: say, warning: (text: string) => say(`warning: ${text}`) }),
      ...(verbose ? requestLines(say) : {}),
    };
    await serve({
      ...(options as unknown as JoinOptions),
      signal,
      leave: signals.allowAfterTermination(UPLOAD_TIME),
      on,
    });
    return 0;
  },
};
