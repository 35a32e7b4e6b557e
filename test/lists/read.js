import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findSources, readList } from "../../dist/src/lists/index.js";
import { parseJson } from "../../dist/src/model/json.js";

/** Reads a file of this name and content. Each row has `href` or `error`, and `meta` as an object. */
export async function read(name, content, options = {}) {
  const folder = mkdtempSync(join(tmpdir(), "politeget-"));
  const rows = [];
  const said = [];
  try {
    writeFileSync(join(folder, name), content);
    const source = { ...findSources([join(folder, name)])[0], label: name };
    const listener = { detected: (_, description) => said.push(description), warn: (text) => said.push(text) };
    for await (const batch of readList(source, options, listener)) {
      for (const { target, href, meta, options: rowOptions, ...row } of batch) {
        rows.push({
          ...row,
          ...rowOptions,
          ...(target.href ? { href } : target),
          ...(meta && { meta: parseJson(meta) }),
        });
      }
    }
    return Object.defineProperty(rows, "said", { value: said });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const hrefs = async (...args) => (await read(...args)).map(({ href, error }) => href ?? error);
