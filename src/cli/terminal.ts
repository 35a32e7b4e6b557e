/** Standard output is for data, and standard error for people. Text from lists and servers stays text on both. */
import { once } from "node:events";
import { closeSync } from "node:fs";
import { isatty } from "node:tty";

/** Control characters, and those that turn the direction of the text around. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export function escaped(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Nobody reads standard output any more, as after `| head`. */
export let outputClosed = false;

process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  outputClosed = true;
  if (error.code === "EPIPE" || (error.code === "EIO" && process.stdout.isTTY)) return;
  say(`politeget: cannot write to standard output: ${error.message}`);
  process.exitCode = 3;
});

/** As with wget, the work goes on when its terminal is gone. */
export function outliveTerminal(): void {
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  process.on("SIGHUP", () => {});
  // Node 20 restores each open terminal's modes as it exits, and aborts if the terminal has hung up.
  process.on("exit", () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}

export function say(...lines: string[]): void {
  process.stderr.write(lines.map((line) => `${escaped(line)}\n`).join(""));
}

/** Writes data, and waits while its reader is behind. */
export async function emit(data: string | Uint8Array, signal?: AbortSignal): Promise<void> {
  if (outputClosed) return;
  const shown = process.stdout.isTTY && typeof data === "string" ? data.split(/\r?\n/).map(escaped).join("\n") : data;
  if (!process.stdout.write(shown)) await once(process.stdout, "drain", signal && { signal }).catch(() => {});
  signal?.throwIfAborted();
}

export function print(...lines: string[]): Promise<void> {
  return emit(lines.map((line) => `${escaped(line)}\n`).join(""));
}
