/** Large files from a server that gives each connection 10 MB/s, beside aria2. */
import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { showBytes, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { MAIN, Program, scaled, scratchFolder } from "./programs.js";
import { timeAndCheck } from "./timed.js";

const OURS = [process.execPath, MAIN, "-o", ".", "--layout", "flat", "--delay", "0", "-q"];
const ARIA2 = "aria2c --no-conf -q -x4 -s4 --file-allocation=none".split(" ");

export async function oneFile(scale: number): Promise<string[]> {
  const file = Buffer.alloc(scaled(300 << 20, scale), randomBytes(999_983));
  const nginx = await startNginx(1, { file }, "limit_rate 10m;");
  const url = `http://${addressOf(0)}:${nginx.ports.http}/file/0.bin`;
  const out = join(scratchFolder(1 << 30), "out");
  const aria2 = (await timeAndCheck([...ARIA2, url], out, file, 1)).seconds;
  const ours = (await timeAndCheck([...OURS, url], out, file, 1)).seconds;
  await nginx.stop();
  return showTable([
    ["seconds", "aria2c -x4 -s4", "politeget", "ratio"],
    [showBytes(file.length), ...[aria2, ours, ours / aria2].map((figure) => figure.toFixed(2))],
  ]);
}

/** Of 30 files, 14 are there whole and one is cut. */
export async function halfOnDisk(scale: number): Promise<string[]> {
  const file = Buffer.alloc(scaled(80 << 20, scale), randomBytes(999_983));
  const md5 = createHash("md5").update(file).digest("hex");
  const folder = scratchFolder(4 * 2 ** 30);
  const [out, log] = [join(folder, "out"), join(folder, "log")];
  const logging = `limit_rate 10m; log_format sent $body_bytes_sent; access_log ${log} sent;`;
  const names = Array.from({ length: 30 }, (_, index) => `${index}.bin`);
  const served = async (command: string[], entry: (url: string) => string): Promise<number> => {
    const nginx = await startNginx(1, { file }, logging);
    mkdirSync(out);
    for (const [index, name] of names.slice(0, 15).entries())
      writeFileSync(join(out, name), index > 0 ? file : file.subarray(0, file.length >> 1));
    const base = `http://${addressOf(0)}:${nginx.ports.http}/file/`;
    writeFileSync(join(folder, "list"), names.map((name) => `${entry(base + name)}\n`).join(""));
    const program = new Program(command, out);
    const { code } = await program.ended;
    await nginx.stop();
    const stored = readdirSync(out).filter((name) => name.endsWith(".bin"));
    const areWhole =
      stored.length === names.length && stored.every((name) => readFileSync(join(out, name)).equals(file));
    if (code !== 0 || !areWhole) throw new Error(`${command[0]} left other files than the server's: ${program.said}`);
    const bytes = readFileSync(log, "utf8")
      .split("\n")
      .reduce((sum, line) => sum + Number(line), 0);
    for (const path of [out, log]) rmSync(path, { recursive: true });
    return bytes;
  };
  const aria2 = await served([...ARIA2, "-c", "-V", "-i", "../list"], (url) => `${url}\n checksum=md5=${md5}`);
  const ours = await served([...OURS, "--existing", "check", "../list"], (url) => `${url}\n checksum=md5=${md5}`);
  return showTable([
    ["served, over what is missing", "aria2c -c -V", "--existing check"],
    [`30 x ${showBytes(file.length)}`, ...[aria2, ours].map((bytes) => (bytes / (15.5 * file.length)).toFixed(3))],
  ]);
}
