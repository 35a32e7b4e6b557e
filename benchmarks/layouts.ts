/** `--layout tar` over `tree`, in turns, in memory and on the disk. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { median } from "../src/commands/bench/decisions.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { MAIN, scaled, scratchFolder } from "./programs.js";
import { timeAndCheck } from "./timed.js";

const WORK = { files: 40_000, bytes: 32 << 10, hosts: 50, repeats: 3 };

export async function layouts(scale: number): Promise<string[]> {
  const [files, file] = [scaled(WORK.files, scale), randomBytes(WORK.bytes)];
  const nginx = await startNginx(WORK.hosts, { file });
  const urlOf = (index: number): string =>
    `http://${addressOf(index % WORK.hosts)}:${nginx.ports.http}/file/${index}.bin\n`;
  const rows = [[`${showCount(files)} x 32 KB, seconds`, "tree", "tar", "tar over tree"]];
  for (const folder of [scratchFolder(2 * files * WORK.bytes), scratchFolder()]) {
    writeFileSync(join(folder, "list"), Array.from({ length: files }, (_, index) => urlOf(index)).join(""));
    const times = { tree: [] as number[], tar: [] as number[] };
    for (let repeat = 0; repeat < WORK.repeats; repeat++) {
      for (const [layout, seconds] of Object.entries(times)) {
        const command = [process.execPath, MAIN, "../list", "-o", ".", "--delay", "0", "-q", "--layout", layout];
        seconds.push((await timeAndCheck(command, join(folder, "out"), file, files)).seconds);
      }
    }
    const [tree, tar] = [median(times.tree), median(times.tar)];
    rows.push([`in ${folder}`, ...[tree, tar, tar / tree].map((figure) => figure.toFixed(2))]);
  }
  await nginx.stop();
  return showTable(rows);
}
