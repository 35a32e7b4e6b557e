/** From the bytes of an answer to a file under its final name. HTTP and FTP both end here. */
import { existsSync, utimesSync } from "node:fs";
import { now } from "../../src/clock.js";
import { parseDate } from "../../src/dates.js";
import { isTemporary } from "../../src/errors.js";
import { PUBLISHED } from "../../src/output/publish.js";
import type { Fetched, Outcome } from "../../src/pool/messages.js";
import type { Attempt } from "../attempt.js";
import { Decoder } from "./decoder.js";
import { Digest, HEAD_BYTES } from "./digest.js";
import type { Partial } from "./scratch.js";
import { Spool } from "./spool.js";
import { isStrayPage, sniff, unacceptedType } from "./types.js";

export interface Offer {
  /** The whole length as it is sent, with the part that we have; 0 if unknown. */
  total: number;
  /** The protocol lets no byte come beyond `total`. */
  exact: boolean;
  codings: string[];
  /** The bytes go on from here. */
  partial: Partial | undefined;
  /** With one, a cut body can be resumed. */
  validator: string | undefined;
  /** The name that the server suggests. */
  name?: string | undefined;
}

/** A file that is large, or slow and not tiny, is made resumable at once, so that it outlasts a kill. */
const WORTH_KEEPING = { large: 4 << 20, slow: 150, least: 16 * 1024 };

export class Body {
  readonly #attempt: Attempt;
  readonly #offer: Offer;
  readonly #decoder: Decoder;
  readonly #spool: Spool;
  /** A resumed file is hashed from the disk at the end instead. */
  readonly #digest: Digest | undefined;
  readonly #openedAt = now();
  /** Relative to DIR. */
  #file: string | undefined;
  #kept = false;
  #whole = false;
  #typeChecked: Promise<void> | boolean = false;

  static open(attempt: Attempt, offer: Offer): Body | undefined {
    const { maxSize = Infinity } = attempt.desk.settings;
    if (offer.total > maxSize) return void attempt.fail("too_large", `the file has ${offer.total} bytes (--max-size)`);
    attempt.body = new Body(attempt, offer);
    return attempt.body;
  }

  private constructor(attempt: Attempt, offer: Offer) {
    const { scratch, settings } = attempt.desk;
    this.#attempt = attempt;
    this.#offer = offer;
    this.#file = offer.partial?.file;
    const { path, checksum } = attempt.order.task;
    const wantsHead =
      path === undefined || settings.acceptType.length > 0 || /html/i.test(attempt.reply.contentType ?? "");
    this.#digest = offer.partial ? undefined : new Digest(wantsHead, checksum);
    this.#decoder = new Decoder(attempt, offer.codings, (chunk) => this.#take(chunk));
    this.#spool = new Spool(() => {
      this.#file ??= scratch.newFile(attempt.lease);
      return scratch.absolute(this.#file);
    }, offer.partial?.bytes ?? 0);
    if (offer.partial) this.#keep();
  }

  get bytes(): number {
    return this.#spool.bytes;
  }

  /** The file's length; 0 if unknown. */
  get total(): number {
    return this.#offer.codings.length > 0 ? 0 : this.#offer.total;
  }

  /** The end of a message about a cut body. */
  get progress(): string {
    return ` (${this.bytes}${this.total ? ` of ${this.total}` : ""} bytes)`;
  }

  write(chunk: Buffer): void {
    this.#decoder.write(chunk);
  }

  end(): void {
    const attempt = this.#attempt;
    if (this.bytes < this.total) return attempt.fail("truncated", `the body ended early${this.progress}`);
    attempt.enter("finishing");
    this.#decoder.end(() => this.#finish().catch((error: unknown) => attempt.crash(error)));
  }

  checkpoint(at: number): void {
    if (at - this.#openedAt < WORTH_KEEPING.slow || this.bytes < WORTH_KEEPING.least) return;
    try {
      if (this.#offer.validator && this.#attempt.mayGoOn()) this.#keep();
    } catch (error) {
      this.#attempt.crash(error);
    }
  }

  /** Keeps what has come if a later attempt can go on from it, and says so in the outcome. */
  abandon(outcome: Outcome): void {
    const { desk, order, lease } = this.#attempt;
    const { partial, validator } = this.#offer;
    const wasCut = outcome.kind === "failed" ? isTemporary(outcome.error, outcome.status) : true;
    this.#decoder.close();
    try {
      if (!desk.leases.holds(order.worker, lease)) return;
      if (wasCut && validator && this.bytes > 0 && !this.#whole) {
        this.#keep();
        if (outcome.kind !== "failed") return;
        const grew = this.total > 0 && this.bytes > (partial?.bytes ?? 0);
        outcome.partial = grew ? (partial ? "extended" : "begun") : "same";
      } else {
        if (this.#kept) desk.scratch.removePartial(order.task.id);
        if (this.#file) desk.scratch.remove(this.#file);
      }
    } catch {
      // The outcome stands, and the next run clears what is left.
    } finally {
      this.#spool.close();
    }
  }

  #take(chunk: Buffer): void {
    const attempt = this.#attempt;
    const { maxSize = Infinity } = attempt.desk.settings;
    if (this.bytes + chunk.length > maxSize)
      return attempt.fail("too_large", `the file has over ${maxSize} bytes (--max-size)`);
    if (!attempt.mayGoOn()) return;
    const isLast = this.#offer.exact && this.bytes + chunk.length === this.total;
    this.#digest?.add(chunk, isLast);
    if (this.#digest && this.#digest.bytes >= HEAD_BYTES) this.#checkType(this.#digest.head);
    try {
      if (!attempt.ended) this.#spool.write(chunk, isLast);
      if (!this.#kept && this.bytes >= WORTH_KEEPING.large) this.checkpoint(Infinity);
    } catch (error) {
      attempt.crash(error);
    }
  }

  #keep(): void {
    const { desk, order, lease } = this.#attempt;
    this.#spool.flush();
    if (this.#kept) return;
    this.#file = desk.scratch.keep(
      this.#file as string,
      order.task.id,
      lease,
      this.#offer.validator as string,
      this.total,
    );
    this.#kept = true;
  }

  #checkType(head: Buffer): void {
    if (this.#typeChecked) return;
    const attempt = this.#attempt;
    const { acceptType } = attempt.desk.settings;
    const { contentType } = attempt.reply;
    const { source, url } = attempt.order.task;
    this.#typeChecked = true;
    if (acceptType.length > 0) {
      this.#typeChecked = unacceptedType(head, contentType, acceptType).then(
        (type) => void (type && attempt.fail("wrong_type", `the file is ${type}, which --accept-type does not allow`)),
        (error: unknown) => attempt.crash(error),
      );
    } else if (isStrayPage(head, contentType, source ?? url)) {
      attempt.fail("wrong_type", "a web page came in place of the file: probably a login or error page");
    }
  }

  async #finish(): Promise<void> {
    const attempt = this.#attempt;
    const { desk, order, reply } = attempt;
    const { task } = order;
    const modified = parseDate(reply.lastModified) / 1000;
    if (!attempt.mayGoOn()) return;
    this.#spool.finish(modified);
    this.#whole = true;
    const temporary = desk.scratch.absolute(this.#file as string);
    let digest = this.#digest ?? (await Digest.ofFile(temporary, task.checksum));
    this.#checkType(digest.head);
    if (this.#typeChecked !== true) await this.#typeChecked;
    let { sha256, checksum } = digest.finish();
    if (task.checksum && checksum !== task.checksum.hex) {
      const { algorithm, hex } = task.checksum;
      return attempt.fail("checksum_mismatch", `the file's ${algorithm} is ${checksum}, and the list says ${hex}`);
    }
    if (desk.settings.throttled) await attempt.free();
    if (!attempt.mayGoOn()) return;
    if (this.#kept || task.resume) desk.scratch.removePartial(task.id, this.#file);

    const fetched: Fetched = { kind: "file", bytes: digest.bytes, sha256, ...reply };
    if (desk.handler) {
      const handled = await desk.handler.run(order, temporary, reply.contentType);
      if ("error" in handled) return attempt.fail(handled.error, handled.message);
      if (!existsSync(temporary)) return attempt.fail("handler_failed", "the handler removed the file");
      if (modified > 0) utimesSync(temporary, modified, modified);
      digest = await Digest.ofFile(temporary);
      sha256 = digest.finish().sha256;
      Object.assign(fetched, handled, { bytes: digest.bytes, sha256 });
    }
    await this.#deliver(fetched, temporary, digest.head);
  }

  async #deliver(fetched: Fetched, temporary: string, head: Buffer): Promise<void> {
    const attempt = this.#attempt;
    const { path, previous } = attempt.order.task;
    const { name } = this.#offer;
    const mayGoOn = (): boolean => attempt.mayGoOn();
    if (!mayGoOn()) return;
    if (path === undefined) {
      const extension = (await sniff(head))?.ext;
      if (extension) fetched.extension = extension;
    } else if (name && !previous) fetched.name = name;
    else {
      const whole = { temporary, bytes: fetched.bytes, sha256: fetched.sha256 };
      const blocked = await attempt.desk.publisher.publish(whole, path, previous?.sha256, mayGoOn);
      if (blocked === PUBLISHED) return attempt.end(fetched);
    }
    fetched.temporary = this.#file as string;
    attempt.end(fetched);
  }
}
