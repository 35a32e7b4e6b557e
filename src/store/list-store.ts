/** A list from a server is left in its temporary file, for the frontier to take. */
import { fileDetails, type Store } from "./store.js";

export const listStore: Store = {
  async put(file) {
    const { body, reply } = file;
    const details = JSON.stringify(fileDetails(file, 1));
    body.toFile(undefined);
    return { kind: "unplaced", status: reply.status, bytes: body.size, details, temporary: body.file as string };
  },
  close() {},
};
