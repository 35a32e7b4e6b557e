/** A joiner writes only inside its DIR, whatever Redis says. */
import type { ChannelCommand } from "../channel/link.js";
import { isSafePath } from "../naming/names.js";
import type { Request } from "../pool/messages.js";

const isSafe = ({ id, url, path }: Request): boolean =>
  Number.isSafeInteger(id) &&
  /^(https?|ftp):\/\//.test(url) &&
  (path === undefined || (typeof path === "string" && isSafePath(path)));

export function checkCommand(command: ChannelCommand): void {
  const unsafe = command.kind === "work" && command.tasks.find((task) => !isSafe(task));
  if (unsafe)
    throw new Error(
      `a task names the path ${JSON.stringify(unsafe.path)}, which is not inside the folder, or has no usable URL`,
    );
}
