import type { Command } from "./command.js";
import { get } from "./get.js";
import { manifest } from "./manifest.js";
import { status } from "./status.js";

export const COMMANDS = { get, status, manifest } satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;
