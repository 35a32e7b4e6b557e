import { type FolderStatus, UsageError } from "../index.js";
import { STATUSES } from "../model/result.js";
import { plural, showBytes, showCount, showSeconds, showTable } from "../runtime/units.js";
import { readOptions } from "../settings/settings.js";
import { flag, text } from "../values/kinds.js";
import type { Command } from "./command.js";
import { onThread } from "./on-thread.js";
import { print } from "./terminal.js";

/** The most common causes, and a line that counts the others. */
export function errorLines(found: FolderStatus, limit = Infinity): string[] {
  const errors = found.errors.slice(0, limit);
  const rows = errors.map(({ error, http_status, rows, hosts }) => [
    `  ${error} ${http_status ?? ""}`,
    showCount(rows),
    hosts.map((host) => `${host.host} (${showCount(host.rows)})`).join(", "),
  ]);
  const causesLeft = (found.causes ?? 0) - errors.length;
  const rowsLeft = errors.reduce((left, { rows }) => left - rows, found.failed + found.skipped + found.invalid);
  const more = causesLeft > 0 ? [`  and ${plural(causesLeft, "more cause")}, with ${plural(rowsLeft, "row")}`] : [];
  return [...showTable(rows, [0, 2]), ...more];
}

export function uploadLine({ url, items, bytes }: { url: string; items: number; bytes: number }): string {
  return items > 0
    ? `Not yet in ${url}: ${plural(items, "file")}, ${showBytes(bytes)}`
    : `Nothing waits for upload to ${url}`;
}

function joinerLines(joiners: NonNullable<FolderStatus["joiners"]>): string[] {
  const rows = joiners.map(({ name, channels, not_uploaded: left }) => [
    `  ${name}`,
    showCount(channels),
    left ? `${plural(left.files, "file")}, ${showBytes(left.bytes)}` : "(shares the folder)",
  ]);
  return rows.length > 0
    ? showTable([["Joiners", "channels", "not yet uploaded"], ...rows])
    : ["No machine has joined"];
}

export const status: Command = {
  operands: "[DIR]",
  summary: "Count the rows by status; works during a run",
  options: {
    Options: {
      host: { kind: text("HOST"), shown: "all", help: "Count one host's rows, its requests, and its pace" },
      config: { kind: text("FILE"), help: "A config file that names the folder, in place of DIR" },
      json: { kind: flag, help: "Print one JSON object" },
    },
  },
  async run([folder], { host, config, json }, signal) {
    if (!folder && !config) throw new UsageError("usage: politeget status DIR [options], or --config FILE for DIR");
    const output = folder || readOptions({ config: config as string }).output;
    const found = await onThread(signal, "status", output, { host: host as string | undefined });
    if (json) return print(JSON.stringify(found)).then(() => 0);
    const { upload } = found;
    const counts = STATUSES.map((name) => [name, showCount(found[name]), name === "ok" ? showBytes(found.bytes) : ""]);
    const hosts = found.hosts.map(({ host, rows, pending }) => [`  ${host}`, showCount(rows), showCount(pending)]);
    await print(
      ...showTable(found.requests === undefined ? counts : [...counts, ["requests", showCount(found.requests)]]),
      ...(found.pace === undefined ? [] : [`Its pace: ${showSeconds(found.pace)} between requests`]),
      ...(upload ? [uploadLine(upload)] : []),
      ...(found.joiners ? ["", ...joinerLines(found.joiners)] : []),
      ...found.unread.map((path) => `${path} is not read to its end yet`),
      ...(found.errors.length > 0 ? ["", "Top errors", ...errorLines(found)] : []),
      ...(hosts.length > 0 && !host ? ["", ...showTable([["Top hosts", "rows", "pending"], ...hosts])] : []),
    );
    return 0;
  },
};
