/** The time to read a long list, over the time that SQLite needs to insert its URLs into a table with a unique index. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { startNameServer } from "../src/commands/bench/name-server.js";
import { Database } from "../src/frontier/db/database.js";
import { requireRun } from "../src/frontier/db/folder.js";
import { unreadLists } from "../src/frontier/queries/status.js";
import { showCount } from "../src/runtime/units.js";
import { skewed, writeList } from "./lists.js";
import { MAIN, Program, scaled, scratchFolder } from "./programs.js";

const ownAddress = (host: number): string =>
  `127.${8 + Math.floor(host / 62_500)}.${Math.floor(host / 250) % 250}.${1 + (host % 250)}`;

/** In one transaction, many rows to a statement. */
function insertSeconds(list: string, path: string): number {
  const rows = readFileSync(list, "utf8")
    .trim()
    .split("\n")
    .map((url) => [url]);
  const db = new Database(path);
  db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -12288;
    CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE)`);
  const start = performance.now();
  db.insert("INSERT OR IGNORE INTO urls (url)", rows);
  db.commit();
  const seconds = (performance.now() - start) / 1000;
  db.close();
  return seconds;
}

export async function reading(scale: number): Promise<string[]> {
  const [rows, hosts] = [scaled(2_000_000, scale), scaled(100_000, scale)];
  const folder = scratchFolder(rows * 2000);
  const out = join(folder, "out");
  // It never answers, so that this measures the reading. Only the wildcard address covers so many of loopback's.
  let connections = 0;
  const server = createServer((socket) => {
    if (!socket.localAddress?.startsWith("127.")) return void socket.destroy();
    connections++;
    socket.on("error", () => {}).resume();
  });
  await once(server.listen(0, "0.0.0.0"), "listening");
  const names = await startNameServer((name) =>
    /^h\d+\./.test(name) ? ownAddress(Number.parseInt(name.slice(1), 10)) : undefined,
  );
  try {
    const list = writeList(join(folder, "list.txt"), rows, (server.address() as AddressInfo).port, skewed(hosts));
    const run = new Program([process.execPath, MAIN, list, "-o", out, "-q", "--dns-server", names.server]);
    await run.until(() => connections > 0);
    const db = requireRun(out);
    const seconds = await run.until(() => unreadLists(db).length === 0, 50).finally(() => db.close());
    await run.stop("SIGKILL");
    const plain = insertSeconds(list, join(folder, "plain.db"));
    return [
      `${showCount(rows)} rows on ${showCount(hosts)} hosts are read in ${seconds.toFixed(2)} s, peak ${run.peakMb.toFixed(0)} MB`,
      `SQLite inserts them in ${plain.toFixed(2)} s: reading takes ${(seconds / plain).toFixed(2)} of that`,
    ];
  } finally {
    names.close();
    server.close();
  }
}
