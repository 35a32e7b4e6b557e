/** From the bytes of an answer to a file under its final name. HTTP and FTP both end here. */
import { createReadStream, existsSync } from "node:fs";
import { parseDate } from "../../src/model/dates.js";
import { isTemporary, type Problem } from "../../src/model/errors.js";
import { masked } from "../../src/model/urls.js";
import type { Fetched, Outcome } from "../../src/pool/messages.js";
import { now } from "../../src/runtime/clock.js";
import { Digest, HEAD_BYTES } from "../../src/store/digest.js";
import { FileWriter, setTime } from "../../src/store/file-writer.js";
import { readJournals } from "../../src/store/files/journal.js";
import { PUBLISHED } from "../../src/store/files/publish.js";
import type { Partial } from "../../src/store/temp-files.js";
import type { Attempt } from "../download.js";
import { BOMB_PROBLEM, type Coding, isBomb, isGzip, unpack, unpackingProblem } from "./codings.js";
import { extensionsOf, isStrayPage, sniff, unacceptedType } from "./types.js";

export interface Offer {
  /** The whole length as it is sent, with the part that we have; 0 if unknown. */
  total: number;
  /** The protocol lets no byte come beyond `total`. */
  exact: boolean;
  /** The outermost first. The body is stored as it is sent, and unpacked when it is whole. */
  codings: Coding[];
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
  readonly #spool: FileWriter;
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
      path === undefined ||
      offer.codings.length > 0 ||
      settings.acceptType.length > 0 ||
      /html/i.test(attempt.reply.contentType ?? "");
    this.#digest = offer.partial ? undefined : new Digest(wantsHead, checksum);
    this.#spool = new FileWriter(() => {
      this.#file ??= scratch.newFile(attempt.lease);
      return scratch.absolute(this.#file);
    }, offer.partial?.bytes ?? 0);
    if (offer.partial) this.#keep();
  }

  get bytes(): number {
    return this.#spool.bytes;
  }

  /** The length as it is sent; 0 if unknown. */
  get total(): number {
    return this.#offer.total;
  }

  /** The end of a message about a cut body. */
  get progress(): string {
    return ` (${this.bytes}${this.total ? ` of ${this.total}` : ""} bytes)`;
  }

  end(): void {
    const attempt = this.#attempt;
    if (this.bytes < this.total) return attempt.fail("truncated", `the body ended early${this.progress}`);
    attempt.enter("finishing");
    this.#finish().catch((error: unknown) => attempt.crash(error));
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

  write(chunk: Buffer): void {
    const attempt = this.#attempt;
    const { maxSize = Infinity } = attempt.desk.settings;
    if (this.bytes + chunk.length > maxSize) return attempt.fail("too_large", tooLarge(maxSize).message);
    if (!attempt.mayGoOn()) return;
    const isLast = this.#offer.exact && this.bytes + chunk.length === this.total;
    this.#digest?.add(chunk, isLast);
    const isPlain = this.#offer.codings.length === 0;
    if (isPlain && this.#digest && this.#digest.bytes >= HEAD_BYTES) this.#checkType(this.#digest.head);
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
    const etag = this.#offer.partial?.etag ?? this.#attempt.reply.etag;
    const version = { validator: this.#offer.validator as string, etag, total: this.total };
    this.#file = desk.scratch.keep(this.#file as string, order.task.id, lease, version);
    this.#kept = true;
  }

  #checkType(head: Buffer): void {
    if (this.#typeChecked) return;
    const attempt = this.#attempt;
    const { acceptType } = attempt.desk.settings;
    const { contentType } = attempt.reply;
    const { source, url, name } = attempt.order.task;
    this.#typeChecked = true;
    if (acceptType.length > 0) {
      this.#typeChecked = unacceptedType(head, contentType, acceptType).then(
        (type) => void (type && attempt.fail("wrong_type", `the file is ${type}, which --accept-type does not allow`)),
        (error: unknown) => attempt.crash(error),
      );
    } else if (isStrayPage(head, contentType, extensionsOf([source ?? url], [name]))) {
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
    let digest = this.#digest ?? (await Digest.ofFile(desk.scratch.absolute(this.#file as string), task.checksum));
    if (this.#offer.codings.length > 0) {
      const unpacked = await this.#unpack(digest, modified);
      if ("error" in unpacked) return attempt.fail(unpacked.error, unpacked.message);
      digest = unpacked;
    }
    const temporary = desk.scratch.absolute(this.#file as string);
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
      setTime(temporary, modified);
      digest = await Digest.ofFile(temporary);
      sha256 = digest.finish().sha256;
      Object.assign(fetched, handled, { bytes: digest.bytes, sha256 });
    }
    await this.#deliver(fetched, temporary, digest.head);
  }

  /** Undoes the codings one by one, until the bytes are what the list's checksum or the file's name stands for. */
  async #unpack(sent: Digest, modified: number): Promise<Digest | Problem> {
    const { desk, order, lease } = this.#attempt;
    const { scratch, settings } = desk;
    const { task } = order;
    const { codings, name: suggested } = this.#offer;
    const extensions = extensionsOf([task.source, task.url], [task.name, suggested]);
    const isPackedFile = extensions.some((extension) => /^(t|sv)?gz$/.test(extension));
    let digest = sent;
    for (const coding of codings) {
      const isListed = task.checksum && digest.finish().checksum === task.checksum.hex;
      if (digest.bytes === 0 || (isListed && !coding.transfer)) break;
      // Only what is inside tells whether this gzip is the file's own.
      const mayBeOwn = isPackedFile && coding === codings.at(-1) && coding.name === "gzip" && !coding.transfer;
      const packed = this.#file as string;
      const file = scratch.newFile(lease);
      const spool = new FileWriter(() => scratch.absolute(file), 0);
      const inner = new Digest(true, task.checksum);
      const isOwn = (): boolean => mayBeOwn && !isGzip(inner.head);
      try {
        for await (const chunk of unpack(coding.name, digest.head, createReadStream(scratch.absolute(packed)))) {
          inner.add(chunk, false);
          if (isOwn() && inner.bytes >= 2 && !task.checksum) break;
          if (isBomb(sent.bytes, inner.bytes)) return isOwn() ? digest : BOMB_PROBLEM;
          if (inner.bytes > (settings.maxSize ?? Infinity)) return isOwn() ? digest : tooLarge(settings.maxSize);
          if (this.#attempt.ended) return digest;
          spool.write(chunk, false);
        }
        if (isOwn() && inner.finish().checksum !== task.checksum?.hex) break;
        spool.finish(modified);
        [this.#file, digest] = [file, inner];
      } catch (error) {
        if (error instanceof Error && "syscall" in error) throw error;
        return unpackingProblem(coding.name, error);
      } finally {
        spool.close();
        scratch.remove(this.#file === file ? packed : file);
      }
    }
    return digest;
  }

  async #deliver(fetched: Fetched, temporary: string, head: Buffer): Promise<void> {
    const attempt = this.#attempt;
    const { desk, order } = attempt;
    const { id, path, previous, name: listed, url, source, resume, proxy } = order.task;
    const name = desk.settings.contentDisposition && listed === undefined && !previous && this.#offer.name;
    if (!attempt.mayGoOn()) return;
    if (path === undefined) {
      const extension = (await sniff(head))?.ext;
      if (extension) fetched.extension = extension;
    } else if (name) fetched.name = name;
    // A file whose result is `ok` is replaced by the frontier, which first withdraws that result.
    else if (!previous?.whole || previous.sha256 === fetched.sha256) {
      const ip = proxy ? undefined : order.address;
      const entry = { id, path, worker: order.worker, ip, finalUrl: source && masked(url), outcome: fetched };
      const isOurs = (found: string): boolean =>
        found === previous?.sha256 || (resume === true && wasNamed(desk.settings.output, id, found));
      const replacing = { isOurs: previous || resume ? isOurs : undefined, mayGoOn: () => attempt.mayGoOn() };
      const blocked = await desk.publisher.publish(temporary, entry, replacing);
      if (blocked === PUBLISHED) return attempt.end(fetched);
    }
    fetched.temporary = this.#file as string;
    attempt.end(fetched);
  }
}

const tooLarge = (maxSize: number | undefined): Problem => ({
  error: "too_large",
  message: `the file has over ${maxSize} bytes (--max-size)`,
});

/** Whether an attempt that was lost with its thread or machine gave this file its name. */
function wasNamed(output: string, id: number, sha256: string): boolean {
  for (const entries of readJournals(output)) {
    if (entries.some((entry) => entry.id === id && entry.outcome.sha256 === sha256)) return true;
  }
  return false;
}
