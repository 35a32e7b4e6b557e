/** Leaves a file where it is, for the frontier to place: a list from a server, or any file on a holder. */
import { fileDetails, newNameOf, type Store } from "./store.js";

export const temporaryStore = (perIp: number): Store => ({
  async put(file) {
    const { body, reply } = file;
    const details = JSON.stringify(fileDetails(file, perIp));
    body.toFile(undefined);
    const [temporary, name] = [body.file as string, newNameOf(file)];
    return { kind: "unplaced", status: reply.status, bytes: body.size, details, temporary, name };
  },
  close() {},
});
