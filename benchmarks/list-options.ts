/** What `--sync` and `--where` add to the time of reading a list. Nothing is fetched. */
import { createWriteStream, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { showCount, showTable } from "../src/runtime/units.js";
import { skewed } from "./lists.js";
import { Program, scaled, scratchFolder } from "./programs.js";

/** As `plan` does, it reads the lists into a folder and hands out no fetch. */
const READ_ONLY = `import { Run } from "${new URL("../src/run/run.js", import.meta.url)}";
import { keepHeapsSmall } from "${new URL("../src/runtime/memory.js", import.meta.url)}";
keepHeapsSmall();
const { counts, synced } = await new Run({ lists: ["list.csv"], output: "out", ...JSON.parse(process.argv[1]) }, true).finished;
console.log(JSON.stringify(synced ?? counts.pending));`;

/** Every row passes, so none is spared the rest of its way. */
const CONDITION = "similarity > 0.2 AND width >= 64 AND note <> 'unsafe'";

/** One row in a hundred is edited. Of those, a third have another note, a third another URL, and a third are gone. */
function* linesOf(rows: number, isEdited: boolean): Generator<string> {
  const hostOf = skewed(10_000);
  yield "url,similarity,width,note\n";
  for (let row = 0; row < rows; row++) {
    const edit = isEdited && row % 100 === 0 ? (row / 100) % 3 : -1;
    const url = `http://h${hostOf(row)}.images.sim.test/content/uploads/${row}${edit === 1 ? "-new" : ""}.jpg`;
    if (edit !== 2) yield `${url},0.3${row % 997},${64 + (row % 900)},${edit === 0 ? "another note" : "a note"}\n`;
  }
}

export async function listOptions(scale: number): Promise<string[]> {
  const folder = scratchFolder();
  const rows = scaled(1_000_000, scale);
  const read = async (isEdited: boolean, options: object) => {
    await pipeline(linesOf(rows, isEdited), createWriteStream(join(folder, "list.csv")));
    if (!isEdited) rmSync(join(folder, "out"), { recursive: true, force: true });
    const run = new Program(
      [process.execPath, "--input-type=module", "-e", READ_ONLY, JSON.stringify(options)],
      folder,
    );
    const { seconds, code } = await run.ended;
    if (code !== 0) throw new Error(`the list was not read: ${run.said}`);
    return { seconds, cells: [showCount(run.peakMb), run.said.trim()] };
  };
  const first = await read(false, {});
  const runs = {
    "first reading": first,
    "--sync": await read(true, { sync: true }),
    "--where": await read(false, { where: CONDITION }),
  };
  return showTable([
    [`${showCount(rows)} rows`, "seconds", "over the first reading", "peak MB", "rows"],
    ...Object.entries(runs).map(([name, { seconds, cells }]) => [
      name,
      seconds.toFixed(1),
      (seconds / first.seconds).toFixed(2),
      ...cells,
    ]),
  ]);
}
