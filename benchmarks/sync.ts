/** `--sync` of a list in which one row in a hundred has changed, beside the first reading of that list. Nothing is fetched. */
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { showCount, showTable } from "../src/runtime/units.js";
import { skewed } from "./lists.js";
import { Program, scaled, scratchFolder } from "./programs.js";

/** As `plan` does, it reads the lists into a folder and hands out no fetch. */
const READ_ONLY = `import { Run } from "${new URL("../src/run/run.js", import.meta.url)}";
import { keepHeapsSmall } from "${new URL("../src/runtime/memory.js", import.meta.url)}";
keepHeapsSmall();
const { synced } = await new Run({ lists: ["list.csv"], output: "out", sync: true }, true).finished;
console.log(JSON.stringify(synced));`;

/** Of the changed rows, a third have another note, a third another URL, and a third are gone. */
function* linesOf(rows: number, isEdited: boolean): Generator<string> {
  const hostOf = skewed(10_000);
  yield "url,note\n";
  for (let row = 0; row < rows; row++) {
    const edit = isEdited && row % 100 === 0 ? (row / 100) % 3 : -1;
    const url = `http://h${hostOf(row)}.images.sim.test/content/uploads/${row}${edit === 1 ? "-new" : ""}.jpg`;
    if (edit !== 2) yield `${url},${edit === 0 ? "another note" : "a note"}\n`;
  }
}

export async function sync(scale: number): Promise<string[]> {
  const folder = scratchFolder();
  const rows = scaled(1_000_000, scale);
  const runs = [];
  for (const isEdited of [false, true]) {
    await pipeline(linesOf(rows, isEdited), createWriteStream(join(folder, "list.csv")));
    const run = new Program([process.execPath, "--input-type=module", "-e", READ_ONLY], folder);
    const { seconds, code } = await run.ended;
    if (code !== 0) throw new Error(`the list was not read: ${run.said}`);
    runs.push({ seconds, cells: [seconds.toFixed(1), showCount(run.peakMb), run.said.trim()] });
  }
  const [first, second] = runs as [(typeof runs)[number], (typeof runs)[number]];
  return [
    ...showTable([
      [`${showCount(rows)} rows`, "seconds", "peak MB", "rows"],
      ["first reading", ...first.cells],
      ["sync", ...second.cells],
    ]),
    `time over the first reading: ${(second.seconds / first.seconds).toFixed(2)}`,
  ];
}
