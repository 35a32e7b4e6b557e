/** The layouts `tree` and `flat`, on a worker's thread. */
import type { Stored, Unplaced } from "../../model/outcome.js";
import { DETAIL } from "../../model/result.js";
import { fileDetails, type Store, type WholeFile } from "../store.js";
import { readJournals } from "./journal.js";
import { Publisher } from "./publish.js";

export class FileStore implements Store {
  readonly #output: string;
  readonly #perIp: number;
  readonly #publisher: Publisher;

  constructor(output: string, perIp: number, replacesAny = false) {
    this.#output = output;
    this.#perIp = perIp;
    this.#publisher = new Publisher(output, replacesAny);
  }

  async put(file: WholeFile): Promise<Stored | Unplaced | undefined> {
    const { request, reply, body, sha256, suggestedName } = file;
    const { previous, resume } = request.options;
    const temporary = body.toFile(reply.lastModified);
    const details = JSON.stringify(fileDetails(file, this.#perIp));
    const stored: Stored = { kind: "stored", status: reply.status, bytes: body.size, details };
    if (!file.mayGoOn()) return undefined;
    // Only the frontier can claim another path, or withdraw the result of a file that is to be replaced.
    const isForFrontier = previous ? previous.whole && previous.sha256 !== sha256 : suggestedName !== undefined;
    if (!isForFrontier) {
      const isOurs = (found: string): boolean =>
        found === previous?.sha256 || (resume === true && this.#wasNamed(request.fetch, found));
      const replacing = { isOurs: previous || resume ? isOurs : undefined, beforeReplace: file.mayGoOn };
      const blocked = await this.#publisher.publish(
        temporary,
        request.fetch,
        request.path as string,
        stored,
        replacing,
      );
      if (blocked === undefined) {
        body.file = undefined;
        return stored;
      }
    }
    return {
      ...stored,
      kind: "unplaced",
      temporary: body.file as string,
      ...(suggestedName && !previous && { name: suggestedName }),
    };
  }

  close(): void {
    this.#publisher.close();
  }

  /** Whether an attempt that was lost with its thread or machine gave this file its name. */
  #wasNamed(fetch: number, sha256: string): boolean {
    for (const [, entries] of readJournals(this.#output)) {
      if (entries.some(([id, , , details]) => id === fetch && details[DETAIL.sha256] === sha256)) return true;
    }
    return false;
  }
}
