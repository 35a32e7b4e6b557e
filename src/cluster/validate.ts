/** A joiner writes only inside its DIR, whatever Redis says. */

import type { ChannelCommand } from "../channel/link.js";
import type { Request } from "../model/request.js";
import { isSafePath } from "../naming/names.js";
import { formatOf } from "../store/archives/format.js";
import type { WriterOrder } from "../store/writers.js";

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

const isArchive = (name: string): boolean => /^[\w-]+\.[a-z.]+$/.test(name) && formatOf(name) !== undefined;

export function checkOrder(order: WriterOrder): void {
  const isSafeOrder =
    order.kind === "fill"
      ? isArchive(order.archive.file) && isArchive(order.archive.name) && Number.isSafeInteger(order.archive.length)
      : order.kind !== "archive" || isArchive(order.path);
  if (!isSafeOrder) throw new Error("an order names an archive that is not inside the folder");
}
