import { type ErrorCount, status as readStatus } from "../index.js";
import { STATUSES } from "../model/result.js";
import { showBytes, showCount, showTable } from "../runtime/units.js";
import { flag } from "../settings/kinds.js";
import type { Command } from "./command.js";
import { print } from "./terminal.js";

export function errorLines(errors: ErrorCount[]): string[] {
  const rows = errors.map(({ error, http_status, rows, hosts }) => [
    `  ${error} ${http_status ?? ""}`,
    showCount(rows),
    hosts.map((host) => `${host.host} (${showCount(host.rows)})`).join(", "),
  ]);
  return showTable(rows, [0, 2]);
}

export const status: Command = {
  operands: "DIR",
  summary: "Count the rows by status; works during a run",
  options: { Options: { json: { kind: flag, help: "Print one JSON object" } } },
  async run([output], { json }) {
    const found = await readStatus(output as string);
    if (json) return print(JSON.stringify(found)).then(() => 0);
    const counts = STATUSES.map((name) => [name, showCount(found[name]), name === "ok" ? showBytes(found.bytes) : ""]);
    const hosts = found.hosts.map(({ host, rows, pending }) => [`  ${host}`, showCount(rows), showCount(pending)]);
    await print(
      ...showTable(counts),
      ...found.unread.map((path) => `${path} is not read to its end yet`),
      ...(found.errors.length > 0 ? ["", "Top errors", ...errorLines(found.errors)] : []),
      ...(hosts.length > 0 ? ["", ...showTable([["Top hosts", "rows", "pending"], ...hosts])] : []),
    );
    return 0;
  },
};
