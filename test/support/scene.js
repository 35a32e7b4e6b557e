// One test's world: a loopback web, a temporary folder and the program, all cleared away when the test ends.
//
//   const s = await scene(t);
//   const site = await s.web.site("a.test");
//   const { code, rows } = await s.get(site.urls(3), ["--delay", "100ms"]);
//   assert.ok(leastGap(site.requests) >= 100);
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { inspect } from "node:util";
import { bodyOf, noise, sha256 } from "./answers.js";
import { jsonLines, launch, MAIN } from "./program.js";
import { readFolder } from "./reader.js";
import { startWeb } from "./web.js";

/** Set unless the test gives them, so that only tests of waiting wait. */
const HURRY = { "--delay": "0", "--retry-wait": "10ms" };

export async function scene(t) {
  const home = mkdtempSync(join(tmpdir(), "politeget-"));
  const web = await startWeb();
  const started = [];
  t.after(async () => {
    await Promise.allSettled(started.map((running) => running.kill()));
    web.close();
    rmSync(home, { recursive: true, force: true });
  });

  const s = {
    web,
    /** The program's working folder and HOME. */
    home,
    /** DIR. */
    out: join(home, "out"),

    /** Writes a file under `home`, from text, bytes or a list of lines, and returns its path. */
    write(name, content) {
      const path = join(home, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, Array.isArray(content) ? `${content.join("\n")}\n` : content);
      return path;
    },

    /** Starts any command, such as a server, for as long as the test lasts. */
    launch(command, options = {}) {
      const trust = web.authority && { NODE_EXTRA_CA_CERTS: s.write("authority.pem", web.authority) };
      const running = launch(command, { ...options, home, env: { ...trust, ...options.env } });
      started.push(running);
      return running;
    },

    /** Runs `politeget ARGS` to its end, with nothing added. */
    run: (args, options) => s.launch([process.execPath, MAIN, ...args], options).ended,

    /**
     * Starts a download into `out`. `list` is the lines of a list, one argument, or null for none.
     * Options: `env`, `input`, and `hurry: false` for the program's own delay and retry wait.
     */
    start(list, args = [], { hurry = true, ...options } = {}) {
      const lists = Array.isArray(list) ? [s.write("list.txt", list)] : list === null ? [] : [list];
      const added = Object.entries({ "-o": s.out, "--dns-server": web.dns.server, ...(hurry && HURRY) });
      const missing = added.filter(([name]) => !args.includes(name)).flat();
      return s.launch([process.execPath, MAIN, ...lists, ...missing, ...args], options);
    },

    /** Downloads to the end. Gives `code`, `stdout`, `stderr`, and the manifest as `rows`. */
    async get(list, args, options) {
      const ended = await s.start(list, args, options).ended;
      assert.ok(ended.code !== null, `the program was ended by ${ended.signal}:\n${ended.stderr}`);
      assert.doesNotMatch(ended.stderr, /^\s+at .*:\d+:\d+\)?$/m);
      return { ...ended, rows: ended.code === 2 ? undefined : await s.manifest() };
    },

    manifest: async (...args) =>
      jsonLines(await (args.length > 0 ? outputOf(["manifest", s.out, ...args]) : readFolder("manifest", s.out))),
    status: async () => JSON.parse(await readFolder("status", s.out)),

    /** The bytes stored for a row of the manifest. */
    stored: (row) => readFileSync(join(s.out, row.path ?? assert.fail(`no file for ${inspect(row)}`))),

    /** The files under their final names, relative to DIR, sorted. */
    files: () => (existsSync(s.out) ? filesUnder(s.out, ".politeget").sort() : []),
  };

  async function outputOf(args) {
    const { code, stdout, stderr } = await s.run(args);
    assert.equal(code, 0, `politeget ${args[0]}: ${stderr}`);
    return stdout;
  }
  return s;
}

function filesUnder(folder, except) {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => name !== except)
    .flatMap((entry) =>
      entry.isDirectory() ? filesUnder(join(folder, entry.name)).map((name) => `${entry.name}/${name}`) : entry.name,
    );
}

/** Each row is `ok`, with the bytes that `bodyFor` gives for its URL, on disk and in its figures. */
export function assertStored(s, rows, bodyFor = bodyOf) {
  assert.ok(rows.length > 0);
  for (const row of rows) {
    const body = Buffer.from(bodyFor(row.url));
    assert.equal(row.status, "ok", inspect(row));
    assert.ok(s.stored(row).equals(body), `wrong bytes for ${row.url}`);
    assert.deepEqual([row.bytes, row.sha256], [body.length, sha256(body)]);
  }
}

/** A site for each answer, so that what one teaches does not help another. */
export async function urlsFor(s, answers, path = "/f") {
  const sites = await Promise.all(answers.map((answer, index) => s.web.site(`h${index}.test`, answer)));
  return sites.map((site) => site.url(path));
}

export const errorsOf = (rows) => rows.map(({ error }) => error);

/** Numbers from 0 to 1, the same for the same seed. */
export function seeded(seed) {
  let turn = 0;
  return () => noise(`${seed} ${turn++}`, 4).readUInt32LE() / 2 ** 32;
}

/** A port on which nothing listens. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
