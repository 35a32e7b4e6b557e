/** The layouts of archives, on a worker's thread. A small body goes from memory straight into its place in the archive. */

import { closeSync, constants, openSync } from "node:fs";
import { codeOf } from "../../model/errors.js";
import type { Outcome, Stored } from "../../model/outcome.js";
import { DETAIL, type Result } from "../../model/result.js";
import { Condition } from "../../runtime/condition.js";
import type { Settings } from "../../settings/settings.js";
import { fileDetails, type Store, type WholeFile } from "../store.js";
import { unfinishedPath } from "./archive.js";
import { type ArchiveFormat, type Content, FORMATS } from "./format.js";
import { reserve, type SharedArchive } from "./reservations.js";
import { memberName, sampleResult } from "./sample.js";
import { writeSample } from "./writing.js";

export class ArchiveStore implements Store {
  readonly #output: string;
  readonly #format: ArchiveFormat;
  readonly #perIp: number;
  /** Asks for another archive than this one, which is full or gone. */
  readonly #ask: (file: string | undefined) => void;
  #archive: SharedArchive | undefined;
  #descriptor: number | undefined;
  readonly #assigned = new Condition();

  constructor(
    { output, layout, perIp }: Pick<Settings, "output" | "layout" | "perIp">,
    ask: (file: string | undefined) => void,
  ) {
    this.#output = output;
    this.#format = FORMATS[layout] as ArchiveFormat;
    this.#perIp = perIp;
    this.#ask = ask;
  }

  /** From now on, samples go here. */
  fill(archive: SharedArchive): void {
    this.close();
    this.#archive = archive;
    this.#assigned.notify();
  }

  async put(file: WholeFile): Promise<Outcome | undefined> {
    const { request, reply, body } = file;
    const { source: target = request.url, previous } = request.options;
    // A refresh adds only what has changed.
    if (previous?.whole && previous.sha256 === file.sha256) return { kind: "unchanged", ...reply };
    const { encode } = this.#format;
    const details = fileDetails(
      file,
      this.#perIp,
      encode ? undefined : memberName(request.fetch, await file.extension(), target),
    );
    const result = sampleResult(request, body.size, details);
    const content = encode ? await encode(file, result) : body;
    try {
      if (encode) result.length = details[DETAIL.length] = content?.size;
      const sample = content && (await this.#write(file, result, content));
      return (
        sample && { kind: "stored", status: reply.status, bytes: body.size, details: JSON.stringify(details), sample }
      );
    } finally {
      if (content !== body) content?.discard();
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  async #write(file: WholeFile, result: Result, content: Content): Promise<Stored["sample"]> {
    for (; file.mayGoOn(); await this.#nextArchive()) {
      const archive = this.#archive;
      const descriptor = archive && this.#open(archive, content);
      if (!archive || descriptor === undefined) continue;
      try {
        result.path = archive.name;
        const framing = this.#format.frame(result, file.request.options.caption);
        const position = reserve(archive, framing.length);
        if (position === undefined) continue;
        await writeSample(descriptor, position, framing, content.chunks());
        return { file: archive.file, position, length: framing.length };
      } finally {
        if (content.file) closeSync(descriptor);
      }
    }
    return undefined;
  }

  /** The copy of a file can outlast the archive's turn, so it gets a descriptor of its own. */
  #open(archive: SharedArchive, content: Content): number | undefined {
    try {
      if (content.file) return openSync(unfinishedPath(this.#output, archive), constants.O_WRONLY);
      this.#descriptor ??= openSync(unfinishedPath(this.#output, archive), constants.O_WRONLY);
      return this.#descriptor;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
  }

  #nextArchive(): Promise<void> {
    const isAsked = this.#assigned.isAwaited;
    const assigned = this.#assigned.wait();
    if (!isAsked) this.#ask(this.#archive?.file);
    return assigned;
  }
}
