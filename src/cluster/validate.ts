/** A joiner writes only inside its DIR, whatever Redis says. */

import type { ChannelCommand } from "../channel/link.js";
import type { Request } from "../model/request.js";
import { isSafePath } from "../naming/names.js";
import type { OpenArchive } from "../store/tar/reservations.js";

const isSafe = ({ fetch, url, path }: Request): boolean =>
  Number.isSafeInteger(fetch) &&
  /^(https?|ftps?):\/\//.test(url) &&
  (path === undefined || (typeof path === "string" && isSafePath(path)));

export function checkCommand(command: ChannelCommand): void {
  const unsafe = command.kind === "work" && command.requests.find((request) => !isSafe(request));
  if (unsafe)
    throw new Error(
      `a request names the path ${JSON.stringify(unsafe.path)}, which is not inside the folder, or has no usable URL`,
    );
}

export function checkArchive({ file, name, length }: OpenArchive): void {
  if (!/^[\w-]+\.tar$/.test(file) || !/^\d+\.tar$/.test(name) || !Number.isSafeInteger(length)) {
    throw new Error(`${JSON.stringify(file)} is not an archive inside the folder`);
  }
}
