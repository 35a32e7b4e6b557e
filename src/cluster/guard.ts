/** A joiner writes only inside its DIR, whatever Redis says. */
import type { Command } from "../channel/link.js";
import { isSafePath } from "../output/names.js";
import type { Task } from "../pool/messages.js";

const isSafe = ({ id, url, path }: Task): boolean =>
  Number.isSafeInteger(id) &&
  /^(https?|ftp):\/\//.test(url) &&
  (path === undefined || (typeof path === "string" && isSafePath(path)));

export function checkCommand(command: Command): void {
  const unsafe = command.kind === "parcel" && command.tasks.find((task) => !isSafe(task));
  if (unsafe)
    throw new Error(
      `a task names the path ${JSON.stringify(unsafe.path)}, which is not inside the folder, or has no usable URL`,
    );
}
