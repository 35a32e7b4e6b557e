import type { Command } from "./command.js";
import { completion } from "./completion.js";
import { get } from "./get.js";
import { manifest } from "./manifest.js";
import { report } from "./report.js";
import { status } from "./status.js";
import { verify } from "./verify.js";

export const COMMANDS = { get, status, manifest, verify, report, completion } satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;
