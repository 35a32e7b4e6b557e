// A Redis, twelve sites that fill four channels evenly, and the commands that make a cluster of them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { channelOf } from "../../dist/src/producer/route.js";
import { slowly } from "./answers.js";
import { leastGap } from "./meter.js";
import { lacks, lacksProgram } from "./needs.js";
import { MAIN } from "./program.js";
import { assertStored, freePort, scene } from "./scene.js";

export const lacksCluster = lacksProgram("redis-server", "--version") || lacks.addresses;
const DELAY = 150;

export async function cluster(t, rows) {
  const s = await scene(t);
  const port = await freePort();
  const url = `redis://:s3cret@127.0.0.1:${port}`;
  const addresses = Array.from({ length: 100 }, s.web.newAddress);
  const threeEach = [0, 1, 2, 3].flatMap((channel) =>
    addresses.filter((ip) => channelOf(ip, 4) === channel).slice(0, 3),
  );
  const sites = await Promise.all(threeEach.map((ip, index) => s.web.site(`h${index}.test`, slowly(20), { ip })));
  const c = {
    s,
    url,
    sites,
    /** For every command. */
    env: {},
    async startRedis(...more) {
      const server = s.launch([
        "redis-server",
        "--port",
        port,
        "--bind",
        "127.0.0.1",
        "--save",
        "",
        "--requirepass",
        "s3cret",
        ...more,
      ]);
      await server.until(() => server.stdout.includes("Ready to accept"));
      return server;
    },
    async join(...more) {
      const joiner = s.launch(
        [process.execPath, MAIN, "join", "--redis", url, "-o", s.out, "-v", "--threads", 1, ...more],
        { env: c.env },
      );
      await joiner.until(() => joiner.stderr.includes("waiting"));
      return joiner;
    },
    get: (...more) =>
      s.start(
        sites.flatMap((site) => site.urls(rows)),
        ["--redis", url, "-n", 4, "-k", 2, "--delay", `${DELAY}ms`, ...more],
        { env: c.env },
      ),
    keys: () => spawnSync("redis-cli", ["-p", port, "-a", "s3cret", "keys", "*"], { encoding: "utf8" }).stdout.trim(),
    async assertEndsWell(...programs) {
      for (const program of programs) {
        const { code, stderr } = await program.ended;
        assert.deepEqual([code, stderr.includes("s3cret")], [0, false], stderr.slice(-500));
      }
      assertStored(s, await s.manifest());
      assert.deepEqual([s.files().length, c.keys()], [12 * rows, ""]);
      for (const site of sites)
        assert.ok(leastGap(site.requests) >= DELAY && s.web.peak(site.ip).requests <= 2, site.host);
    },
  };
  return c;
}
