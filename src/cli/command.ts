/** What the command line knows of a command. */
import type { Option } from "../options.js";
import type { StopSignals } from "./signals.js";

export type OptionTable = Record<string, Omit<Option, "default"> & { default?: unknown }>;

export interface Command {
  /** What follows the command's name, such as `DIR`. */
  operands: "[LIST...]" | "[LIST]" | "DIR" | "[DIR]" | "";
  summary: string;
  /** By the heading that they stand under in the help. */
  options: Record<string, OptionTable>;
  examples?: [command: string, meaning: string][];
  /** Options are in camelCase, as they were typed. Returns the exit code. */
  run(operands: string[], options: Record<string, unknown>, signal: AbortSignal, signals: StopSignals): Promise<number>;
}
