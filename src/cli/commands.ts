import { bench } from "./bench.js";
import type { Command } from "./command.js";
import { completion } from "./completion.js";
import { get } from "./get.js";
import { join } from "./join.js";
import { manifest } from "./manifest.js";
import { plan } from "./plan.js";
import { repack } from "./repack.js";
import { report } from "./report.js";
import { status } from "./status.js";
import { verify } from "./verify.js";

export const COMMANDS = {
  get,
  status,
  manifest,
  verify,
  repack,
  plan,
  bench,
  report,
  join,
  completion,
} satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;
