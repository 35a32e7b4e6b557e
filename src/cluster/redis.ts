/** A machine's connections to Redis. Nothing is sent again after a break: whoever hears of one starts afresh. */
import { Redis, type RedisOptions } from "ioredis";
import { codeOf, messageOf, UsageError } from "../model/errors.js";
import { asAddress } from "../producer/addresses.js";

const RECONNECT_EVERY = 500;

/** A call at the end of a run gets this long, since Redis may be gone. */
const LAST_WORDS = 1000;

export interface RedisListener {
  /** Both connections are ready; nothing is subscribed to yet. */
  up(): void;
  down(): void;
  message(topic: string, message: unknown): void;
  warn(text: string): void;
  halt(error: Error): void;
}

export class RedisLink {
  /** Without login. */
  readonly place: string;
  readonly commands: Redis;
  readonly #url: string;
  readonly #subscriber: Redis;
  up = false;

  constructor(url: string, listener: RedisListener) {
    const options = {
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      maxRetriesPerRequest: 0,
    };
    let warned = false;
    this.#url = url;
    this.place = new URL(url).host;
    this.commands = this.connect(options);
    this.#subscriber = this.connect(options).on("message", (topic: string, text: string) => {
      try {
        listener.message(topic, JSON.parse(text));
      } catch (error) {
        listener.halt(
          new UsageError(`Redis at ${this.place} carries a message that cannot be used: ${messageOf(error)}`),
        );
      }
    });
    const both = [this.commands, this.#subscriber];
    const check = (): void => {
      const up = both.every(({ status }) => status === "ready");
      if (up === this.up) return;
      this.up = up;
      warned &&= !up;
      listener[up ? "up" : "down"]();
    };
    const complain = (error: Error): void => {
      const isRefusal =
        /^(WRONGPASS|NOAUTH|NOPERM|ERR)\b/.test(error.message) ||
        /CERT|SELF_SIGNED|^UNABLE_TO|^ERR_SSL/.test(codeOf(error));
      if (isRefusal && !/max number of clients/.test(error.message)) {
        listener.halt(
          new UsageError(
            `--redis: ${this.place} cannot be used: ${error.message.split("\n")[0]?.replace(/, with args.*/, "")}`,
          ),
        );
      } else if (!warned)
        listener.warn(
          `cannot reach Redis at ${this.place} (${codeOf(error) || error.message}): trying for five minutes`,
        );
      warned = true;
    };
    for (const connection of both)
      connection.on("ready", check).on("close", check).on("reconnecting", check).on("error", complain);
  }

  /** A further connection, which its owner closes. */
  connect(options: Pick<RedisOptions, "maxRetriesPerRequest">): Redis {
    const { protocol, hostname } = new URL(this.#url);
    // Hosted services choose the server by the name in the handshake, which Node sends only when it is told to.
    const sni = protocol === "rediss:" && !asAddress(hostname) && { tls: { servername: hostname } };
    return new Redis(this.#url, {
      retryStrategy: () => RECONNECT_EVERY,
      disconnectTimeout: 100,
      ...sni,
      ...options,
    }).on("error", () => {});
  }

  async subscribe(topic: string): Promise<void> {
    await this.#subscriber.subscribe(topic);
  }

  unsubscribe(topic: string): void {
    this.#subscriber.unsubscribe(topic).catch(() => {});
  }

  /** A failure means a broken connection, of which the listener hears. */
  publish(topic: string, message: object): Promise<unknown> {
    return this.commands.publish(topic, JSON.stringify(message)).catch(() => {});
  }

  async subscribers(topic: string): Promise<number> {
    return ((await this.commands.pubsub("NUMSUB", topic)) as [string, number])[1];
  }

  async removeKeys(prefix: string): Promise<void> {
    for await (const keys of this.commands.scanStream({ match: `${prefix}:*`, count: 1000 }) as AsyncIterable<
      string[]
    >) {
      if (keys.length > 0) await this.commands.del(keys);
    }
  }

  close(): void {
    this.commands.disconnect();
    this.#subscriber.disconnect();
  }
}

/** Waits for `work`, but not long, and not for its failure. */
export function briefly(work: Promise<unknown>, limit = LAST_WORDS): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limit);
    work.catch(() => {}).then(() => resolve(clearTimeout(timer)));
  });
}
