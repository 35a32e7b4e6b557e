/** The layouts `tree` and `flat`, on a worker's thread. */
import type { Stored, Unplaced } from "../../model/outcome.js";
import { fileDetails, newNameOf, type Store, type WholeFile } from "../store.js";
import { Publisher } from "./publish.js";

export class FileStore implements Store {
  readonly #perIp: number;
  readonly #publisher: Publisher;

  constructor(output: string, perIp: number) {
    this.#perIp = perIp;
    this.#publisher = new Publisher(output);
  }

  async put(file: WholeFile): Promise<Stored | Unplaced | undefined> {
    const { request, reply, body, sha256, mayGoOn } = file;
    const { previous, resume: wasLost } = request.options;
    const temporary = body.toFile(reply.lastModified);
    const details = JSON.stringify(fileDetails(file, this.#perIp));
    const stored: Stored = { kind: "stored", status: reply.status, bytes: body.size, details };
    const name = newNameOf(file);
    const unplaced = (): Unplaced => ({ ...stored, kind: "unplaced", temporary: body.file as string, name });
    if (!mayGoOn()) return undefined;

    // Only the frontier can claim another path, or withdraw the result of a file that is to be replaced.
    if (name !== undefined || (previous?.whole && previous.sha256 !== sha256)) return unplaced();
    const replacing = { previous, wasLost, mayGoOn };
    const blocked = await this.#publisher.publish(temporary, request.fetch, request.path as string, stored, replacing);
    if (blocked !== undefined) return unplaced();
    body.file = undefined;
    return stored;
  }

  close(): void {
    this.#publisher.close();
  }
}
