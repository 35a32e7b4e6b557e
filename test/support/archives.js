import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parquetMetadata, parquetReadObjects } from "hyparquet";

export const filesOf = (folder, ending) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(ending))
    .sort();

/** Every member as `archive/name`, in order, read by the system's tar. */
export function unpack(folder) {
  const members = new Map();
  for (const archive of filesOf(folder, ".tar")) {
    const cwd = mkdtempSync(join(dirname(folder), "unpacked-"));
    const tar = (...words) => execFileSync("tar", [...words, join(folder, archive)], { cwd, encoding: "utf8" });
    tar("-xf");
    for (const name of tar("-tf").trim().split("\n")) {
      assert.ok(!members.has(`${archive}/${name}`));
      members.set(`${archive}/${name}`, readFileSync(join(cwd, name)));
    }
  }
  return members;
}

/** The rows of all Parquet files, which must have one schema. */
export async function table(folder) {
  const files = filesOf(folder, ".parquet").map((name) => new Uint8Array(readFileSync(join(folder, name))).buffer);
  for (const file of files) assert.deepEqual(parquetMetadata(file).schema, parquetMetadata(files[0]).schema);
  return (await Promise.all(files.map((file) => parquetReadObjects({ file })))).flat();
}

/** `count`, `successes`, `failed_to_download` and `failed_to_resize`, over all stats files. */
export function statsSums(folder) {
  const stats = filesOf(folder, "_stats.json").map((name) => JSON.parse(readFileSync(join(folder, name))));
  const sum = (key) => stats.reduce((all, each) => all + each[key], 0);
  return ["count", "successes", "failed_to_download", "failed_to_resize"].map(sum);
}
