/** Progress on standard error: redrawn in place on a terminal, and one plain line now and then in a log. */
import type { createLogUpdate } from "log-update";
import { escaped, say } from "./terminal.js";

export interface View {
  /** For a terminal of this width. */
  lines(width: number): string[];
  /** For a log. */
  line(): string;
}

const EVERY = { terminal: 500, log: 10_000 };

const isTerminal = process.stderr.isTTY && process.env.TERM !== "dumb";
const inColour = isTerminal && !process.env.NO_COLOR;

export function bar(share: number, width: number): string {
  const length = Math.max(Math.min(Math.floor(width / 4), 30), 5);
  const filled = Math.floor(Math.min(share || 0, 1) * length);
  return "█".repeat(filled) + "░".repeat(length - filled);
}

const coloured = (text: string): string =>
  text.replace(/^█+/, "\x1b[32m$&\x1b[39m").replace(/\b[1-9][\d,]* failed/, "\x1b[31m$&\x1b[39m");

export class Screen {
  readonly #quiet: boolean;
  readonly #view: View;
  #timer: NodeJS.Timeout | undefined;
  #update: ReturnType<typeof createLogUpdate> | undefined;

  constructor(quiet: boolean, view: View) {
    this.#quiet = quiet;
    this.#view = view;
    if (quiet) return;
    const show = (): unknown =>
      isTerminal ? this.#draw() : say(`${new Date().toISOString().slice(0, 19)}Z ${view.line()}`);
    this.#timer = setInterval(show, isTerminal ? EVERY.terminal : EVERY.log);
  }

  /** Prints above the progress, unless the screen is quiet. */
  say(...lines: string[]): void {
    this.clear();
    if (!this.#quiet) say(...lines);
  }

  /** The progress comes back at the next redraw. */
  clear(): void {
    this.#update?.clear();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.clear();
  }

  async #draw(): Promise<void> {
    const { createLogUpdate } = await import("log-update");
    if (!this.#timer) return;
    // A terminal that was never given a size reports 0.
    process.stderr.columns ||= 80;
    process.stderr.rows ||= 24;
    const text = this.#view
      .lines(process.stderr.columns - 1)
      .map(escaped)
      .join("\n");
    this.#update ??= createLogUpdate(process.stderr, { showCursor: true });
    // The library's redraw of only the changed lines goes wrong when a line in the middle comes or goes.
    this.#update.clear();
    this.#update(inColour ? coloured(text) : text);
  }
}
