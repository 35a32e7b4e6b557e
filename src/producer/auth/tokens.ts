/** The run's bearer tokens. Each command has one, for all the hosts and workers that use it. */
import { now } from "../../runtime/clock.js";
import { Token } from "./token.js";
import { runTokenCommand } from "./token-command.js";

export interface TokensListener {
  obtained(): void;
  halt(error: Error): void;
}

export class Tokens {
  readonly #timeout: number;
  readonly #listener: TokensListener;
  readonly #byCommand = new Map<string, Token>();
  readonly #closing = new AbortController();

  constructor(timeout: number, listener: TokensListener) {
    this.#timeout = timeout;
    this.#listener = listener;
  }

  /** The command runs when its token is first asked for. */
  of(command: string): Token {
    if (!this.#byCommand.has(command)) {
      this.#byCommand.set(command, new Token());
      this.renew(command);
    }
    return this.#byCommand.get(command) as Token;
  }

  renew(command: string): void {
    runTokenCommand(command, this.#timeout, this.#closing.signal).then((value) => {
      this.of(command).obtained(value, now());
      this.#listener.obtained();
    }, this.#listener.halt);
  }

  close(): void {
    this.#closing.abort();
  }
}
