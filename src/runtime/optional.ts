import { fileURLToPath } from "node:url";
import { messageOf, UsageError } from "../model/errors.js";
import { quoted } from "./units.js";

/** Says how to install a package beside politeget itself, wherever that is, so it holds for a global install too. */
export function missingPackage(need: string, name: string, error: unknown): UsageError {
  const folder = quoted(fileURLToPath(new URL("../../..", import.meta.url)));
  return new UsageError(
    `${need} needs ${name}, which does not load (${messageOf(error).split("\n")[0]}). ` +
      `To fix that: npm install --prefix ${folder} --save-prod --omit=dev --include=optional --ignore-scripts ${name}`,
  );
}
