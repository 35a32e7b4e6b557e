/** `--existing check` and `trust`: what a request does with a file that is at its path, and has not its checksum. */
import { createReadStream, createWriteStream, type Stats } from "node:fs";
import { pipeline } from "node:stream/promises";
import { parseDate } from "../../src/model/dates.js";
import type { Outcome } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";
import type { WorkerSettings } from "../../src/pool/messages.js";
import { plainFileAt } from "../../src/store/files/existing.js";
import { sha256OfFile } from "../../src/store/hashing.js";
import { fileDetails } from "../../src/store/store.js";
import type { TempFiles } from "../../src/store/temp-files.js";
import type { Head } from "../transports/transport.js";
import type { BodyReader, ReaderOwner } from "./reader.js";

function fileOf({ path, options }: Request, { output }: WorkerSettings): Stats | undefined {
  return options.previous?.existing === "check" ? plainFileAt(output, path as string) : undefined;
}

export function mayContinue(request: Request, settings: WorkerSettings): boolean {
  const { checksum, afresh } = request.options;
  return request.kind === "file" && !!checksum && !afresh && !!fileOf(request, settings)?.size;
}

/**
 * Makes a copy of the file the fetch's partial file. The file itself stays as it is until a whole one replaces it.
 * Unlike `copyFile`, a stream ends with its thread.
 */
export async function continueFrom(request: Request, temp: TempFiles): Promise<void> {
  request.options = { ...request.options, resume: true };
  if (temp.findPartial(request.fetch)) return;
  const copy = temp.newFile();
  const source = createReadStream(temp.absolute(request.path as string), { highWaterMark: 1 << 20 });
  await pipeline(source, createWriteStream(temp.absolute(copy)));
  temp.keep(copy, request.fetch, { validator: "", etag: undefined, total: 0 });
}

/** Without a checksum, the file is taken if it has the server's length and is not older. */
export function isCurrent(request: Request, { total, codings, reply }: Head, settings: WorkerSettings): boolean {
  const file = request.options.checksum ? undefined : fileOf(request, settings);
  return (
    !!file &&
    total > 0 &&
    file.size === total &&
    codings.length === 0 &&
    !(file.mtimeMs < parseDate(reply.lastModified))
  );
}

/** In place of the body, it hashes the file that is there. */
export class ExistingReader implements BodyReader {
  readonly size: number;
  readonly total: number;

  constructor(
    readonly owner: ReaderOwner,
    readonly head: Head,
    readonly settings: WorkerSettings,
  ) {
    this.size = this.total = head.total;
  }

  open(): void {
    this.owner.complete();
  }

  write(): void {}

  async finish(): Promise<Outcome> {
    const { owner, head, settings } = this;
    const { request } = owner;
    owner.release();
    const sha256 = await sha256OfFile(`${settings.output}/${request.path}`);
    const details = fileDetails({ request, reply: head.reply, sha256 }, settings.perIp);
    return { kind: "stored", status: head.reply.status, bytes: head.total, details: JSON.stringify(details) };
  }

  close(): void {}
}
