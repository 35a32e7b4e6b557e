/** Reads the body of a file: it keeps a part that could be resumed, checks the whole, and gives that to the store. */

import { isTemporary } from "../../src/model/errors.js";
import { IMAGE_FORMATS } from "../../src/model/images.js";
import { again, type Failed, failure, type Outcome } from "../../src/model/outcome.js";
import { withExtension } from "../../src/naming/names.js";
import { lacksExtension, withRow, withType } from "../../src/naming/template.js";
import type { WorkerSettings } from "../../src/pool/messages.js";
import { forbidsUse } from "../../src/robots/parse.js";
import { now } from "../../src/runtime/clock.js";
import { Body, HEAD_BYTES } from "../../src/store/body.js";
import { lengthOf } from "../../src/store/pieces.js";
import type { Store } from "../../src/store/store.js";
import type { PartialFile, TempFiles, Version } from "../../src/store/temp-files.js";
import type { Handler } from "../handler.js";
import { columnsOf, type Resizer } from "../images/resizer.js";
import type { Head } from "../transports/transport.js";
import { suggestedName } from "./disposition.js";
import type { BodyReader, ReaderOwner } from "./reader.js";
import { sniff } from "./sniff.js";
import { Split } from "./split.js";
import { extensionsOf, isStrayPage, unacceptedType } from "./types.js";
import { tooLarge, unpackBody } from "./unpack.js";

export interface FileTools {
  settings: WorkerSettings;
  temp: TempFiles;
  store: Store;
  resizer: Resizer | undefined;
  handler: Handler | undefined;
}

/** A file that is large, or slow and not tiny, is made resumable at once, so that it outlasts a kill. */
const WORTH_KEEPING = { large: 4 << 20, slow: 500, least: 16 * 1024 };

export class FileReader implements BodyReader {
  readonly #owner: ReaderOwner;
  readonly #head: Head;
  readonly #partial: PartialFile | undefined;
  readonly #tools: FileTools;
  readonly #openedAt = now();
  #body: Body;
  /** Its file is the fetch's partial file. */
  #kept = false;
  #split: Split | undefined;
  #whole = false;
  #typeCheck: Promise<void> | "done" | undefined;

  constructor(owner: ReaderOwner, head: Head, partial: PartialFile | undefined, tools: FileTools) {
    this.#owner = owner;
    this.#head = head;
    this.#partial = partial;
    this.#tools = tools;
    const algorithm = owner.request.options.checksum?.algorithm;
    this.#body = new Body(tools.temp, { expected: head.total, algorithm, start: partial });
  }

  get size(): number {
    return this.#split?.size ?? this.#body.size;
  }

  get total(): number {
    return this.#head.total;
  }

  open(): void {
    const { maxSize = Infinity, robots, userAgent, images } = this.#tools.settings;
    if (this.#partial) this.#keep();
    if (this.#partial?.written) this.#beginSplit();
    if (robots && forbidsUse(this.#head.robotsTags ?? [], userAgent, !!images)) {
      this.#owner.end(
        failure(
          "robots",
          `the server's X-Robots-Tag says ${images ? "noai, noindex or the like" : "noai or noimageai"}`,
        ),
      );
    } else if (this.total > maxSize)
      this.#owner.end(failure("too_large", `the file has ${this.total} bytes (--max-size)`));
  }

  write(chunk: Buffer): void {
    const { maxSize = Infinity } = this.#tools.settings;
    const size = this.#body.size + chunk.length;
    if (size > maxSize) return this.#owner.end(tooLarge(maxSize));
    this.#body.write(chunk);
    if (!this.#kept && size >= WORTH_KEEPING.large && this.#head.validator) this.#keep();
    if (size >= HEAD_BYTES && this.#head.codings.length === 0) this.#checkType();
    if (this.#split?.isOwnPieceWhole) this.#owner.complete();
  }

  tick(at: number): void {
    const isWorthKeeping = at - this.#openedAt >= WORTH_KEEPING.slow && this.size >= WORTH_KEEPING.least;
    if (isWorthKeeping && this.#head.validator) this.#keep();
    if (!this.#split && this.#splitFrom !== undefined && this.size > 0) this.#beginSplit();
    this.#split?.tick(at);
  }

  async finish(): Promise<Outcome | undefined> {
    const owner = this.#owner;
    const { request } = owner;
    const { checksum, resume } = request.options;
    const { codings } = this.#head;
    if (this.#split && !(await this.#split.gather()))
      return failure("truncated", "pieces of the file are missing", { unfinished: true });
    if (this.size < this.total) return failure("truncated", "the body ended early");
    this.#whole = true;
    // The server has named one range and sent another.
    if (this.#partial && this.size > this.total) return again("afresh");
    const refusal = codings.length > 0 ? await this.#unpack() : undefined;
    if (refusal || !owner.mayGoOn()) return refusal;
    this.#checkType();
    if (this.#typeCheck !== "done") await this.#typeCheck;
    if (!owner.mayGoOn()) return undefined;

    const sums = await this.#body.sums();
    if (checksum && sums.checksum !== checksum.hex) {
      if (this.#partial) return again("afresh");
      return failure(
        "checksum_mismatch",
        `the file's ${checksum.algorithm} is ${sums.checksum}, and the list says ${checksum.hex}`,
      );
    }
    if (!owner.mayGoOn()) return undefined;
    if (this.#kept || resume) this.#tools.temp.removePartial(request.fetch, this.#body.file);
    return this.#store();
  }

  /** Keeps what has come if a later attempt can go on from it, and says so in the outcome. */
  close(outcome: Outcome, mayWrite: boolean): void {
    const body = this.#body;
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
        if (this.#kept) this.#tools.temp.removePartial(this.#owner.request.fetch);
        body.discard();
      }
    } finally {
      body.close();
    }
  }

  /** The checked file goes through `--resize` and the handler, each of which may change it and add to its row. */
  async #store(): Promise<Outcome | undefined> {
    const owner = this.#owner;
    const { request } = owner;
    const { store, resizer, handler, settings } = this.#tools;
    const { reply } = this.#head;
    const format = settings.images?.imageFormat;
    const resized = resizer ? await this.#resize(resizer) : {};
    if ("error" in resized) return resized;
    if (!owner.mayGoOn()) return undefined;
    const body = this.#body;
    const seen = format ? { ...reply, contentType: IMAGE_FORMATS[format] } : reply;
    const handled = handler ? await handler.run(request, body, seen, resized.meta) : resized;
    if ("error" in handled) return handled;
    if (!owner.mayGoOn()) return undefined;
    const name = await this.#betterName();
    if (!owner.mayGoOn()) return undefined;
    return store.put({
      request,
      reply,
      body,
      sha256: (await body.sums()).sha256,
      meta: handled.meta,
      suggestedName: name,
      extension: async () => (await sniff(body.head()))?.ext,
      mayGoOn: () => owner.mayGoOn(),
    });
  }

  /** The row's own name with the extension that the first bytes tell, or else the name that the server suggests. */
  async #betterName(): Promise<string | undefined> {
    const { fetch, options } = this.#owner.request;
    const { contentDisposition, images } = this.#tools.settings;
    if (options.name !== undefined) {
      if (!options.blanks || !lacksExtension(options.name) || images) return undefined;
      const type = await sniff(this.#body.head());
      return type && withType(withRow(options.name, fetch), type.ext);
    }
    const name = contentDisposition && suggestedName(this.#head.disposition);
    return name ? (images ? withExtension(name, images.imageFormat) : name) : undefined;
  }

  async #resize(resizer: Resizer): Promise<{ meta?: string } | Failed> {
    const { sha256 } = await this.#body.sums();
    const picture = await resizer.resize(this.#owner.request, this.#body);
    if ("error" in picture) return picture;
    if (!this.#owner.mayGoOn()) return {};
    this.#body.discard();
    this.#body = new Body(this.#tools.temp, { expected: picture.bytes.length });
    this.#body.write(picture.bytes);
    return { meta: columnsOf(picture, sha256, this.#owner.request) };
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
    const file = this.#body.flush();
    if (this.#kept) return;
    this.#body.file = this.#tools.temp.keep(file, this.#owner.request.fetch, this.#version);
    this.#kept = true;
  }

  #beginSplit(): void {
    this.#keep();
    this.#split = new Split(this.#owner, this.#body, this.#tools.temp, this.#version, this.#splitFrom);
  }

  async #unpack(): Promise<Failed | undefined> {
    const { url, options } = this.#owner.request;
    const { codings, disposition } = this.#head;
    const { temp, settings } = this.#tools;
    const extensions = extensionsOf([options.source, url], [options.name, suggestedName(disposition)]);
    const unpacked = await unpackBody(this.#body, temp, {
      codings,
      checksum: options.checksum,
      isPackedFile: extensions.some((extension) => /^(t|sv)?gz$/.test(extension)),
      maxSize: settings.maxSize ?? Infinity,
      mayGoOn: () => this.#owner.mayGoOn(),
    });
    if (!(unpacked instanceof Body)) return unpacked;
    if (unpacked !== this.#body) this.#body.discard();
    if (this.#owner.mayGoOn()) this.#body = unpacked;
    else unpacked.discard();
    return undefined;
  }

  /** Once, as soon as the first bytes are here. */
  #checkType(): void {
    if (this.#typeCheck) return;
    const owner = this.#owner;
    const { acceptType } = this.#tools.settings;
    const { contentType } = this.#head.reply;
    const { url, options } = owner.request;
    this.#typeCheck = "done";
    if (acceptType.length > 0) {
      this.#typeCheck = unacceptedType(Buffer.from(this.#body.head()), contentType, acceptType).then(
        (type) =>
          void (type && owner.end(failure("wrong_type", `the file is ${type}, which --accept-type does not allow`))),
        (error: unknown) => owner.crash(error),
      );
    } else if (
      /html/i.test(contentType ?? "") &&
      isStrayPage(this.#body.head(), extensionsOf([options.source ?? url], [options.name]))
    ) {
      owner.end(failure("wrong_type", "a web page came in place of the file: probably a login or error page"));
    }
  }
}
