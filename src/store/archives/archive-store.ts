/** The layouts of archives, on a worker's thread. A small body goes from memory straight into its place in the archive. */

import { closeSync, constants, openSync } from "node:fs";
import { codeOf } from "../../model/errors.js";
import type { Stored } from "../../model/outcome.js";
import { Condition } from "../../runtime/condition.js";
import type { Body } from "../body.js";
import { fileDetails, type Store, type WholeFile } from "../store.js";
import { unfinishedPath } from "./archive.js";
import { formatOf } from "./format.js";
import { reserve, type SharedArchive } from "./reservations.js";
import { memberName, sampleResult } from "./sample.js";
import { writeSample } from "./writing.js";

export class ArchiveStore implements Store {
  readonly #output: string;
  readonly #perIp: number;
  /** Asks for another archive than this one, which is full or gone. */
  readonly #ask: (file: string | undefined) => void;
  #archive: SharedArchive | undefined;
  #descriptor: number | undefined;
  readonly #assigned = new Condition();

  constructor(output: string, perIp: number, ask: (file: string | undefined) => void) {
    this.#output = output;
    this.#perIp = perIp;
    this.#ask = ask;
  }

  /** From now on, samples go here. */
  fill(archive: SharedArchive): void {
    this.close();
    this.#archive = archive;
    this.#assigned.notify();
  }

  async put(file: WholeFile): Promise<Stored | undefined> {
    const { request, reply, body } = file;
    const { source: target = request.url, caption } = request.options;
    const details = fileDetails(file, this.#perIp, memberName(request.fetch, await file.extension(), target));
    const result = sampleResult(request, body.size, details);
    for (; file.mayGoOn(); await this.#nextArchive()) {
      const archive = this.#archive;
      const descriptor = archive && this.#open(archive, body);
      if (!archive || descriptor === undefined) continue;
      try {
        result.path = archive.name;
        const framing = formatOf(archive.name).frame(result, caption);
        const position = reserve(archive, framing.length);
        if (position === undefined) continue;
        await writeSample(descriptor, position, framing, body.chunks());
        const sample = { file: archive.file, position, length: framing.length };
        return { kind: "stored", status: reply.status, bytes: body.size, details: JSON.stringify(details), sample };
      } finally {
        if (body.file) closeSync(descriptor);
      }
    }
    return undefined;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  /** The copy of a file can outlast the archive's turn, so it gets a descriptor of its own. */
  #open(archive: SharedArchive, body: Body): number | undefined {
    try {
      if (body.file) return openSync(unfinishedPath(this.#output, archive), constants.O_WRONLY);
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
