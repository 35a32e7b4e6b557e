import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { noise } from "../support/answers.js";
import { lacksProgram } from "../support/needs.js";
import { jsonLines } from "../support/program.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

const skip = lacksProgram("/usr/bin/python3", "-c", "import pyftpdlib");

const SERVER = `
import json, sys, time
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, ThrottledDTPHandler
from pyftpdlib.servers import FTPServer
def tell(*words): print(json.dumps(words), flush=True)
class Handler(FTPHandler):
    authorizer, auth_failed_timeout, use_sendfile = DummyAuthorizer(), 0, False
    def on_connect(self): tell("open")
    def pre_process_command(self, line, command, argument):
        tell(command, argument, time.monotonic() * 1000)
        super().pre_process_command(line, command, argument)
Handler.authorizer.add_anonymous("public")
Handler.authorizer.add_user("ann", "s3c@ret", "public/ann")
Handler.dtp_handler, ThrottledDTPHandler.write_limit = ThrottledDTPHandler, int(sys.argv[1])
server = FTPServer(("127.0.0.1", 0), Handler)
tell("port", server.address[1])
server.serve_forever()`;

async function startFtp(s, files, rate = 0) {
  s.write("public/ann/own.txt", "own");
  for (const [name, bytes] of Object.entries(files)) s.write(`public/${name}`, bytes);
  const server = s.launch(["/usr/bin/python3", "-c", SERVER, rate]);
  const said = (word) =>
    jsonLines(server.stdout.slice(0, server.stdout.lastIndexOf("\n") + 1)).filter(([first]) => first === word);
  const [, port] = await server.until(() => said("port")[0]);
  return { said, url: (path, login = "") => `ftp://${login}127.0.0.1:${port}/${path}` };
}

test("FTP files come over one session, under the delay", { skip }, async (t) => {
  const s = await scene(t);
  const files = { "a b.bin": noise(1, 300_000), "d/猫.bin": noise(2, 10), "empty.bin": Buffer.alloc(0) };
  const ftp = await startFtp(s, files);
  const { rows } = await s.get(
    ["missing", ...Object.keys(files)].map((name) => ftp.url(name)),
    ["--delay", "300ms", "-k", 1],
  );
  assertStored(s, rows.slice(1), (url) => files[url.split(/:\d+\//)[1]]);
  assert.deepEqual(
    [rows[0].error, rows[0].attempts, ftp.said("open").length, rows[1].last_modified !== null],
    ["ftp_status", 1, 1, true],
  );
  const times = ftp.said("RETR").map(([, , at]) => at);
  assert.ok(times[3] - times[0] > 3 * 300 - 150);
});

test("FTP takes the URL's login, keeps to the cap, and sends no line break", { skip }, async (t) => {
  const s = await scene(t);
  const ftp = await startFtp(s, Object.fromEntries(Array.from({ length: 20 }, (_, index) => [index, "x"])));
  await s.get(
    Array.from({ length: 20 }, (_, index) => ftp.url(index)),
    ["-k", 2],
  );
  assert.equal(ftp.said("open").length, 2);
  const { rows } = await s.get([
    ftp.url("own.txt", "ann:s3c%40ret@"),
    ftp.url("own.txt", "ann:wrong@"),
    ftp.url("a%0D%0ADELE%201"),
  ]);
  assert.deepEqual([errorsOf(rows.slice(20)), ftp.said("DELE")], [[null, "ftp_status", "invalid_url"], []]);
});

test("an FTP transfer goes on with REST after a kill", { skip }, async (t) => {
  const s = await scene(t);
  const body = noise(3, 900_000);
  const ftp = await startFtp(s, { big: body }, 250_000);
  const run = s.start(ftp.url("big"));
  const folder = join(s.out, ".politeget/partial");
  await run.until(() => statSync(folder, { throwIfNoEntry: false }) && readdirSync(folder).length === 2);
  await run.kill();
  assertStored(s, (await s.get(null)).rows, () => body);
  assert.ok(Number(ftp.said("REST")[0][1]) > 0);
});

/** Serves `body` for any path, without EPSV. `replies` replaces answers, and `sent` follows the data. */
async function startOddFtp(
  t,
  body,
  { replies, named = "127,0,0,1", sent = (control) => control.write("226 done\r\n") },
) {
  const commands = [];
  const listen = async (serve) => {
    const server = createServer((socket) => serve(socket.on("error", () => {}))).listen(0, "127.0.0.1");
    t.after(() => server.close());
    await once(server, "listening");
    return server;
  };
  const server = await listen(async (control) => {
    const passive = await listen(() => {});
    const data = once(passive, "connection");
    const { port } = passive.address();
    const usual = { USER: "331 go on", PASS: "230 in", TYPE: "200 ok", SIZE: `213 ${body.length}`, RETR: "150 here" };
    const answers = { ...usual, PASV: `227 ok (${named},${port >> 8},${port & 255})`, ...replies };
    control.write("220 ready\r\n");
    createInterface(control)
      .on("error", () => {})
      .on("line", async (line) => {
        const verb = line.slice(0, 4);
        commands.push(verb);
        control.write(`${answers[verb] ?? "502 unknown"}\r\n`);
        if (verb !== "RETR") return;
        (await data)[0].end(body);
        sent(control);
      });
  });
  return {
    count: (verb) => commands.filter((command) => command === verb).length,
    url: (login = "") => `ftp://${login}127.0.0.1:${server.address().port}/f`,
  };
}

test("an FTP file of the announced size is whole without the closing reply, and a shorter one is not", async (t) => {
  const s = await scene(t);
  const body = noise(4, 3_000_000);
  const hangUp = (control) => control.end();
  const servers = await Promise.all(
    [{ sent: () => {} }, { sent: hangUp }, { sent: hangUp, replies: { SIZE: "213 3000001" } }].map((odd) =>
      startOddFtp(t, body, odd),
    ),
  );
  const { rows } = await s.get(servers.map((ftp) => ftp.url()));
  assertStored(s, rows.slice(0, 2), () => body);
  assert.deepEqual([servers[0].count("RETR"), servers[1].count("RETR"), rows[2].error], [1, 1, "truncated"]);
});

test("FTP data comes from the control connection's address, whatever PASV names", async (t) => {
  const s = await scene(t);
  const servers = await Promise.all(["0,0,0,0", "127,0,0,2"].map((named) => startOddFtp(t, "hi", { named })));
  assertStored(s, (await s.get(servers.map((ftp) => ftp.url()))).rows, () => "hi");
});

test("a full FTP server is tried again and quoted without the password, unlike a wrong login", async (t) => {
  const s = await scene(t);
  const full = await startOddFtp(t, "", { replies: { PASS: "530 Sorry ann/s3cret, too many clients" } });
  const wrong = await startOddFtp(t, "", { replies: { PASS: "530 Too many failed logins" } });
  const { rows } = await s.get([full.url("ann:s3cret@"), wrong.url("ann:s3cret@")], ["--retries", 1]);
  assert.deepEqual([full.count("PASS"), wrong.count("PASS")], [2, 1]);
  assert.match(rows[0].message, /530 Sorry ann\/\*\*\*, too many clients/);
});
