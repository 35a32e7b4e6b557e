/**
 * The one writer of archives. It appends files in the order that they finish. An archive's length is committed with
 * its results, and after a kill the archive is cut back to that. It gets its final name only when it is whole.
 */
import { existsSync, lstatSync, renameSync, statSync, unlinkSync } from "node:fs";
import { type Shelf, temporaryPath } from "../../frontier/placer.js";
import { isoDate, mergedMeta } from "../../frontier/queries/manifest.js";
import { type Archive, type Archives, captionOf } from "../../frontier/tables/archives.js";
import type { Finding } from "../../frontier/tables/results.js";
import type { StoredRow } from "../../frontier/tables/rows.js";
import { UsageError } from "../../model/errors.js";
import type { Result } from "../../model/result.js";
import { masked } from "../../model/urls.js";
import type { Fetched } from "../../pool/messages.js";
import { workerName } from "../../producer/route.js";
import type { Settings } from "../../settings/settings.js";
import { memberName } from "./sample.js";
import { finalPaths, unfinishedPath, writeSidecars } from "./sidecars.js";
import { TarFile } from "./tar-file.js";

export class Archiver implements Shelf {
  readonly #settings: Settings;
  readonly #archives: Archives;
  readonly #commit: () => void;
  readonly #numbers: Set<number>;
  #open: { archive: Archive; file: TarFile; saved: number } | undefined;

  constructor(settings: Settings, archives: Archives, commit: () => void) {
    const { output } = settings;
    const all = archives.all();
    this.#settings = settings;
    this.#archives = archives;
    this.#commit = commit;
    this.#numbers = new Set(all.map(({ number }) => number));
    for (const archive of all.filter(({ finished }) => !finished)) {
      const path = unfinishedPath(output, archive);
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      if (size === undefined && existsSync(finalPaths(output, archive.name).tar))
        archives.save({ ...archive, finished: true });
      else if ((size ?? 0) < archive.length)
        throw new UsageError(`${path} has lost data: run politeget verify ${output} first`);
      else this.#open = { archive, file: new TarFile(path, archive.length), saved: archive.samples };
    }
  }

  async store(finding: Finding, row: StoredRow, record: (finding: Finding) => void): Promise<void> {
    if (this.#isFull) await this.finish();
    this.#open ??= this.#begin();
    const { archive, file } = this.#open;
    const temporary = temporaryPath(this.#settings.output, finding.outcome as Fetched);
    const member = memberName(row.id, (finding.outcome as Fetched).extension, row.target ?? row.url);
    const result = this.#resultOf(finding, row, archive.name, member);
    const position = await file.addSample(result, captionOf(row.wishes), { path: temporary, position: 0 });
    archive.length = file.length;
    archive.samples++;
    record({ ...finding, sample: { archive: archive.number, member, position } });
    unlinkSync(temporary);
    if (this.#isFull) await this.finish();
  }

  save(): void {
    const open = this.#open;
    if (!open || open.saved === open.archive.samples) return;
    open.file.flush();
    open.saved = open.archive.samples;
    this.#archives.save(open.archive);
  }

  async finish(): Promise<void> {
    if (!this.#open) return;
    const { output } = this.#settings;
    const { archive, file } = this.#open;
    this.#commit();
    await writeSidecars(output, archive, this.#archives);
    file.finish();
    this.close();
    renameSync(unfinishedPath(output, archive), finalPaths(output, archive.name).tar);
    this.#archives.save({ ...archive, finished: true });
    this.#commit();
  }

  close(): void {
    this.#open?.file.close();
    this.#open = undefined;
  }

  get #isFull(): boolean {
    return (this.#open?.archive.samples ?? 0) >= this.#settings.shardSize;
  }

  /** It takes the lowest number that is free, and that no file of the user's has. */
  #begin(): { archive: Archive; file: TarFile; saved: number } {
    const { output, shardDigits } = this.#settings;
    const nameOf = (number: number): string => `${String(number).padStart(shardDigits, "0")}.tar`;
    const isTaken = (number: number): boolean =>
      this.#numbers.has(number) ||
      Object.values(finalPaths(output, nameOf(number))).some((path) => lstatSync(path, { throwIfNoEntry: false }));
    let number = 0;
    while (isTaken(number)) number++;
    this.#numbers.add(number);
    const archive = { number, name: nameOf(number), finished: false, length: 0, samples: 0, began: Date.now() };
    return { archive, file: new TarFile(unfinishedPath(output, archive), 0), saved: 0 };
  }

  /** As the manifest will show it. */
  #resultOf(finding: Finding, row: StoredRow, path: string, member: string): Result {
    const file = finding.outcome as Fetched;
    return {
      row: row.id,
      url: row.url,
      status: "ok",
      error: null,
      message: null,
      http_status: file.status ?? null,
      content_type: file.contentType ?? null,
      final_url: masked(finding.finalUrl ?? row.target ?? row.url),
      ip: finding.ip ?? null,
      etag: file.etag ?? null,
      last_modified: isoDate(file.lastModified),
      fetched_at: new Date(finding.at).toISOString(),
      path,
      bytes: file.bytes,
      sha256: file.sha256,
      member,
      attempts: finding.attempts,
      worker: workerName(finding.worker, this.#settings.perIp),
      meta: mergedMeta(row.meta, file.meta),
    };
  }
}
