/**
 * A run with `--upload`, over the longer of the same run without it and of rclone's upload of those archives. Without a
 * limit on their links, the two halves and the store compete for the cores.
 */
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { showBytes, showCount, showTable } from "../src/runtime/units.js";
import { addressOf, startNginx } from "./nginx.js";
import { freePort, MAIN, Program, scaled, scratchFolder } from "./programs.js";
import { slowLink } from "./slow-link.js";

const WORK = { files: 20_000, bytes: 100_000, hosts: 50, archives: 20 };

/** It points this process's AWS and rclone variables at the store, through a link of that speed if one is given. */
async function startStore(folder: string, speed: number | undefined): Promise<Program> {
  const ports: string[] = [];
  for (const part of ["master", "volume", "filer"])
    for (const end of ["", ".grpc"]) ports.push(`-${part}.port${end}=${await freePort()}`);
  const port = await freePort();
  const link = speed ? await slowLink(port, speed) : undefined;
  const endpoint = `http://127.0.0.1:${link?.port ?? port}`;
  Object.assign(process.env, {
    AWS_ACCESS_KEY_ID: "bench",
    AWS_SECRET_ACCESS_KEY: "bench",
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: "true",
    RCLONE_S3_ENDPOINT: endpoint,
    RCLONE_S3_PROVIDER: "SeaweedFS",
    RCLONE_S3_ENV_AUTH: "true",
  });
  mkdirSync(folder);
  const own = `server -dir=${folder} -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=20 -master.volumeSizeLimitMB=1024 -master.telemetry=false`;
  const s3 = ["-s3", `-s3.port=${port}`, `-s3.port.grpc=${await freePort()}`, "-s3.port.iceberg=0"];
  const store = new Program(["weed", ...own.split(" "), ...s3, ...ports], folder);
  store.ended.finally(() => link?.close());
  const works = (): Promise<boolean> =>
    new Promise((resolve) =>
      execFile("rclone", ["copyto", "--ignore-times", fileURLToPath(import.meta.url), ":s3:sets/ready"], (error) =>
        resolve(!error),
      ),
    );
  // SeaweedFS takes its first write at once, and the second only when it has warmed up.
  for (let write = 0; write < 2; write++) await store.until(works, 500);
  return store;
}

function bytesUnder(folder: string): number {
  const sizeOf = (name: string): number => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(folder).reduce((sum, name) => sum + sizeOf(name), 0);
}

/** `speed` is that of each link, down and up, in bytes a second. */
export async function upload(scale: number, speed?: number): Promise<string[]> {
  const files = scaled(WORK.files, scale);
  const folder = scratchFolder(3.5 * files * WORK.bytes);
  const [nginx, store] = [
    await startNginx(WORK.hosts, { file: randomBytes(WORK.bytes) }),
    await startStore(join(folder, "store"), speed),
  ];
  const urlOf = (index: number): string =>
    `http://${addressOf(index % WORK.hosts)}:${nginx.ports.http}/file/${index}.bin\n`;
  writeFileSync(join(folder, "list"), Array.from({ length: files }, (_, index) => urlOf(index)).join(""));
  const time = async (...command: string[]): Promise<[seconds: number, cpuSeconds: number]> => {
    const [program, before] = [new Program(command, folder), store.cpuSeconds];
    const { seconds, code } = await program.ended;
    if (code !== 0) throw new Error(`${command[0]}: ${program.said}`);
    return [seconds, program.cpuSeconds + store.cpuSeconds - before];
  };
  const get = [
    process.execPath,
    MAIN,
    "list",
    "--layout=tar",
    `--shard-size=${Math.ceil(files / WORK.archives)}`,
    "--delay=0",
    "-q",
    ...(speed ? [`--limit-rate=${speed}`] : []),
  ];
  const local = await time(...get, "-o", "local");
  const rclone = await time("rclone", "copy", "--exclude=.politeget/**", "local", ":s3:sets/rclone");

  const folders = [join(folder, "up"), join(folder, "up", ".politeget")];
  mkdirSync(folders[1] as string, { recursive: true });
  let peak = 0;
  const watching = setInterval(() => {
    peak = Math.max(
      peak,
      folders.map(bytesUnder).reduce((sum, bytes) => sum + bytes),
    );
  }, 50);
  const both = await time(...get, "-o", "up", "--upload", "s3://sets/up").finally(() => clearInterval(watching));
  await Promise.all([nginx.stop(), store.stop("SIGKILL")]);
  const cells = (index: 0 | 1): string[] => [local, rclone, both].map((figures) => figures[index].toFixed(2));
  return [
    ...showTable([
      [`${showCount(files)} x 100 KB`, "local", "rclone", "--upload", "over the longer"],
      ["seconds", ...cells(0), (both[0] / Math.max(local[0], rclone[0])).toFixed(2)],
      ["CPU seconds, with the store's", ...cells(1)],
    ]),
    `at most ${showBytes(peak)} were on disk, ${(peak / (files * WORK.bytes)).toFixed(2)} of all`,
  ];
}
