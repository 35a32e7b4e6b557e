/** Progress on standard error: redrawn in place on a terminal, and one plain line now and then in a log. */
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

export class Screen {
  readonly #quiet: boolean;
  readonly #view: View;
  readonly #timer: NodeJS.Timeout | undefined;
  #drawn = 0;

  constructor(quiet: boolean, view: View) {
    this.#quiet = quiet;
    this.#view = view;
    if (quiet) return;
    const show = (): void =>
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
    if (this.#drawn > 0) process.stderr.write(this.#erase());
  }

  close(): void {
    clearInterval(this.#timer);
    this.clear();
  }

  #erase(): string {
    const sequence = this.#drawn > 0 ? `\r\x1b[${this.#drawn}A\x1b[J` : "";
    this.#drawn = 0;
    return sequence;
  }

  /** A line that wrapped could not be erased, so each is cut to the width. */
  #draw(): void {
    const width = (process.stderr.columns || 80) - 1;
    const height = Math.max((process.stderr.rows || 24) - 1, 1);
    const lines = this.#view
      .lines(width)
      .slice(0, height)
      .map((line) => {
        const safe = escaped(line);
        const cut = safe.length > width ? `${safe.slice(0, width - 1)}…` : safe;
        return inColour
          ? cut.replace(/^█+/, "\x1b[32m$&\x1b[39m").replace(/\b[1-9][\d,]* failed/, "\x1b[31m$&\x1b[39m")
          : cut;
      });
    process.stderr.write(`${this.#erase()}${lines.join("\n")}\n`);
    this.#drawn = lines.length;
  }
}
