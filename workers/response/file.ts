/** Receives the body of a file, and keeps a part that could be resumed. Once it is whole, it goes through the steps. */

import { isTemporary } from "../../src/model/errors.js";
import { again, type Failed, failure, type Outcome } from "../../src/model/outcome.js";
import { optOutInHeaders } from "../../src/robots/opt-outs.js";
import { forbidsUse } from "../../src/robots/parse.js";
import { now } from "../../src/runtime/clock.js";
import { Body, HEAD_BYTES } from "../../src/store/body.js";
import { lengthOf } from "../../src/store/pieces.js";
import type { PartialFile, Version } from "../../src/store/temp-files.js";
import type { Head } from "../transports/transport.js";
import type { BodyReader, ReaderOwner } from "./reader.js";
import { Split } from "./split.js";
import { checkType, type FileTools, type ReceivedFile, runSteps } from "./steps.js";
import { tooLarge } from "./unpack.js";

/** A file that is large, or slow and not tiny, is made resumable at once, so that it outlasts a kill. */
const WORTH_KEEPING = { large: 4 << 20, slow: 500, least: 16 * 1024 };

export class FileReader implements BodyReader {
  readonly #owner: ReaderOwner;
  readonly #head: Head;
  readonly #partial: PartialFile | undefined;
  readonly #tools: FileTools;
  readonly #openedAt = now();
  readonly #file: ReceivedFile;
  #split: Split | undefined;
  #whole = false;
  #typeChecked = false;

  constructor(owner: ReaderOwner, head: Head, partial: PartialFile | undefined, tools: FileTools) {
    this.#owner = owner;
    this.#head = head;
    this.#partial = partial;
    this.#tools = tools;
    const algorithm = owner.request.options.checksum?.algorithm;
    const body = new Body(tools.temp, { expected: head.total, algorithm, start: partial });
    this.#file = { owner, head, body, resumed: partial !== undefined, kept: false };
  }

  get size(): number {
    return this.#split?.size ?? this.#file.body.size;
  }

  get total(): number {
    return this.#head.total;
  }

  open(): void {
    if (this.#partial) this.#keep();
    if (this.#partial?.written) this.#beginSplit();
    const refusal = this.#refusal;
    if (refusal) this.#owner.end(refusal);
  }

  write(chunk: Buffer): void {
    const { maxSize = Infinity } = this.#tools.settings;
    const size = this.#file.body.size + chunk.length;
    if (size > maxSize) return this.#owner.end(tooLarge(maxSize));
    this.#file.body.write(chunk);
    if (!this.#file.kept && size >= WORTH_KEEPING.large && this.#head.validator) this.#keep();
    if (!this.#typeChecked && size >= HEAD_BYTES && size !== this.total) this.#checkTypeEarly();
    if (this.#split?.isOwnPieceWhole) this.#owner.complete();
  }

  tick(at: number): void {
    const isWorthKeeping = at - this.#openedAt >= WORTH_KEEPING.slow && this.size >= WORTH_KEEPING.least;
    if (isWorthKeeping && this.#head.validator) this.#keep();
    if (!this.#split && this.#splitFrom !== undefined && this.size > 0) this.#beginSplit();
    this.#split?.tick(at);
  }

  async finish(): Promise<Outcome | undefined> {
    if (this.#split && !(await this.#split.gather()))
      return failure("truncated", "pieces of the file are missing", { unfinished: true });
    // A range may be shorter than was asked for, and then nothing has gone wrong.
    if (this.size < this.total)
      return failure("truncated", "the body ended early", this.#head.reply.status === 206 ? { unfinished: true } : {});
    this.#whole = true;
    // The server has named one range and sent another.
    if (this.#partial && this.size > this.total) return again("afresh");
    return runSteps(this.#file, this.#tools);
  }

  /** Keeps what has come if a later attempt can go on from it, and says so in the outcome. */
  close(outcome: Outcome, mayWrite: boolean): void {
    const body = this.#file.body;
    const failed = outcome.kind === "failed" ? outcome : undefined;
    const wasCut = !this.#whole && (!failed || isTemporary(failed.error, failed.status));
    if (failed?.error === "truncated" && wasCut)
      failed.message += ` (${this.size}${this.total ? ` of ${this.total}` : ""} bytes)`;
    try {
      const isResumable = wasCut && this.#head.validator !== undefined && this.size > 0;
      this.#split?.close(mayWrite && isResumable);
      if (!mayWrite || outcome.kind === "unplaced") return;
      if (isResumable) {
        this.#keep();
        const { bytes = 0, written } = this.#partial ?? {};
        const grew = this.total > 0 && this.size > (written ? lengthOf(written) : bytes);
        if (failed) failed.partial = grew ? (this.#partial ? "extended" : "begun") : "same";
      } else {
        if (this.#file.kept) this.#tools.temp.removePartial(this.#owner.request.fetch);
        body.discard();
      }
    } finally {
      body.close();
    }
  }

  /** Where the head shows that the file is not wanted. */
  get #refusal(): Failed | undefined {
    const { maxSize = Infinity, robots, optOuts, userAgent, images } = this.#tools.settings;
    const { fields } = this.#head;
    if (robots && forbidsUse(fields?.get("x-robots-tag") ?? [], userAgent, !!images))
      return failure(
        "robots",
        `the server's X-Robots-Tag says ${images ? "noai, noindex or the like" : "noai or noimageai"}`,
      );
    const optOut = optOuts && fields && optOutInHeaders(fields);
    if (optOut) return optOut;
    return this.total > maxSize ? failure("too_large", `the file has ${this.total} bytes (--max-size)`) : undefined;
  }

  get #version(): Version {
    const { validator = "", reply, total } = this.#head;
    return { validator, etag: this.#partial?.etag ?? reply.etag, total, written: this.#partial?.written };
  }

  /** `--split`, where it applies to this file. */
  get #splitFrom(): number | undefined {
    const { split = Infinity, perIp } = this.#tools.settings;
    // The pieces may have been of no use, as where the server cuts every range short. Then one connection must do.
    return this.#head.splittable && !this.#owner.request.options.afresh && this.total > split && perIp > 1
      ? split
      : undefined;
  }

  #keep(): void {
    const file = this.#file.body.flush();
    if (this.#file.kept) return;
    this.#file.body.file = this.#tools.temp.keep(file, this.#owner.request.fetch, this.#version);
    this.#file.kept = true;
  }

  #beginSplit(): void {
    this.#keep();
    this.#split = new Split(this.#owner, this.#file.body, this.#tools.temp, this.#version, this.#splitFrom);
  }

  /** It saves the rest of a file that is not wanted. The first bytes of a compressed body tell nothing yet. */
  #checkTypeEarly(): void {
    this.#typeChecked = true;
    if (this.#head.codings.length > 0) return;
    checkType(this.#file, this.#tools).then(
      (refusal) => refusal && !this.#whole && this.#owner.end(refusal),
      (error: unknown) => this.#owner.crash(error),
    );
  }
}
