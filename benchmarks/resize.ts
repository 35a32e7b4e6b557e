/** The CPU time that `--resize` adds to a run, over that of a bare sharp loop over the same pictures. */
import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { median } from "../src/commands/bench/decisions.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { MAIN, Program, scaled, scratchFolder } from "./programs.js";

const WORK = { pictures: 2000, hosts: 50, repeats: 3 };

/** It keeps as many cores busy as the run, since a busy core beside it slows a core down. */
async function bareSeconds(jpeg: Buffer, pictures: number, atOnce: number): Promise<number> {
  const before = process.cpuUsage();
  let left = pictures;
  const loop = async (): Promise<void> => {
    while (left-- > 0) {
      const square = sharp(jpeg).resize(256, 256, { fit: "contain", background: "white" });
      await square.jpeg({ quality: 95, optimiseCoding: false }).toBuffer();
    }
  };
  await Promise.all(Array.from({ length: atOnce }, loop));
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

export async function resize(scale: number): Promise<string[]> {
  sharp.cache(false);
  sharp.concurrency(1);
  const pictures = scaled(WORK.pictures, scale);
  const blotches = sharp(randomBytes(100 * 75 * 3), { raw: { width: 100, height: 75, channels: 3 } });
  const jpeg = await blotches.resize(800, 600).jpeg({ quality: 75 }).toBuffer();
  const nginx = await startNginx(WORK.hosts, { picture: jpeg });
  const folder = scratchFolder(1 << 30);
  const urlOf = (index: number): string =>
    `http://${addressOf(index % WORK.hosts)}:${nginx.ports.http}/picture/${index}`;
  writeFileSync(join(folder, "list"), Array.from({ length: pictures }, (_, index) => `${urlOf(index)}\n`).join(""));
  const run = async (...more: string[]): Promise<Program> => {
    rmSync(join(folder, "out"), { recursive: true, force: true });
    const options = ["-o", "out", "--layout", "tar", "--delay", "0", "--threads", "2", "-q", ...more];
    const program = new Program([process.execPath, MAIN, "list", ...options], folder);
    if ((await program.ended).code !== 0) throw new Error(program.said);
    return program;
  };
  const rows: number[][] = [];
  for (let repeat = 0; repeat < WORK.repeats; repeat++) {
    const [plain, resized] = [await run(), await run("--resize", "border")];
    const [added, bare] = [resized.cpuSeconds - plain.cpuSeconds, await bareSeconds(jpeg, pictures, 2)];
    rows.push([(1000 * added) / pictures, (1000 * bare) / pictures, added / bare, resized.peakMb]);
  }
  await nginx.stop();
  const heads = ["added ms a picture", "bare loop", "ratio", "peak MB"];
  return [
    `${showCount(pictures)} JPEGs of 800 x 600 and ${showCount(jpeg.length >> 10)} KB, to 256 x 256`,
    ...showTable([heads, heads.map((_, column) => median(rows.map((row) => row[column] as number)).toFixed(2))]),
  ];
}
