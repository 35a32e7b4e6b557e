import { manifest as readManifest, type Status } from "../index.js";
import { stringifyJson } from "../json.js";
import { text } from "../settings/kinds.js";
import type { Command } from "./command.js";
import { emit, outputClosed } from "./terminal.js";

export const manifest: Command = {
  operands: "DIR",
  summary: "Print one result for each row; works during a run",
  options: { Options: { status: { kind: text("STATUS"), help: "Only ok, failed, skipped, invalid or pending rows" } } },
  async run([output], { status }) {
    for await (const result of readManifest(output as string, { status: status as Status })) {
      if (outputClosed) break;
      await emit(`${stringifyJson(result)}\n`);
    }
    return 0;
  },
};
