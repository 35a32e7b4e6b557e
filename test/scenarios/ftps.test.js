import assert from "node:assert/strict";
import { test } from "node:test";
import { normalUrl } from "../../dist/src/model/urls.js";
import { noise, redirect } from "../support/answers.js";
import { AUTHORITY, certificateFor } from "../support/certificates.js";
import { lacksProgram } from "../support/needs.js";
import { assertStored, errorsOf, scene } from "../support/scene.js";

const skip = lacksProgram("/usr/bin/python3", "-c", "import pyftpdlib, OpenSSL");

const SERVER = `
import sys
from OpenSSL import SSL
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import TLS_DTPHandler, TLS_FTPHandler
from pyftpdlib.servers import FTPServer
mode, control, data = sys.argv[1:]
def context(pem):
    made = SSL.Context(SSL.TLS_METHOD)
    made.use_certificate_chain_file(pem)
    made.use_privatekey_file(pem)
    return made
class Data(TLS_DTPHandler):
    def secure_connection(self, same): super().secure_connection(same if data == control else context(data))
class Handler(TLS_FTPHandler):
    authorizer, dtp_handler, ssl_context = DummyAuthorizer(), Data, context(control)
    tls_control_required, tls_data_required = mode != "data", True
    def handle(self):
        if mode == "implicit": self.secure_connection(self.ssl_context)
        else: super().handle()
    def handle_ssl_established(self):
        if mode == "implicit": super().handle()
    def pre_process_command(self, line, command, argument):
        print(command, flush=True)
        super().pre_process_command(line, command, argument)
Handler.authorizer.add_user("ann", "s3cret", "public")
server = FTPServer(("127.0.0.1", 0), Handler)
print("port", server.address[1], flush=True)
server.serve_forever()`;

/** `mode` is "implicit", "explicit", or "data" to demand TLS only for transfers. The others are kinds of certificate. */
async function startFtps(s, mode, control = true, data = control) {
  s.web.authority = AUTHORITY;
  s.write("public/f", "hi");
  const pem = async (kind) => s.write(`${mode}-${kind}.pem`, Object.values(await certificateFor("127.0.0.1", kind)));
  const server = s.launch(["/usr/bin/python3", "-c", SERVER, mode, await pem(control), await pem(data)]);
  const [, port] = await server.until(() => /port (\d+)\n/.exec(server.stdout));
  return {
    count: (verb) => server.stdout.split("\n").filter((line) => line === verb).length,
    url: (path = "f") => `${mode === "implicit" ? "ftps" : "ftp"}://ann:s3cret@127.0.0.1:${port}/${path}`,
  };
}

test("files come over one TLS session, implicit or demanded", { skip }, async (t) => {
  const s = await scene(t);
  const files = { large: noise(1, 900_000), empty: Buffer.alloc(0), small: noise(2, 10) };
  const servers = await Promise.all(["implicit", "explicit", "data"].map((mode) => startFtps(s, mode)));
  for (const [name, bytes] of Object.entries(files)) s.write(`public/${name}`, bytes);
  for (const [index, ftp] of servers.entries()) {
    const { rows } = await s.get(Object.keys(files).map(ftp.url), ["-k", 1, "--retries", 0]);
    assertStored(s, rows, (url) => files[url.split("/").at(-1)]);
    assert.deepEqual([rows.length, ftp.count("PROT")], [3 * (index + 1), 1]);
  }
});

test("a server with a bad certificate gets no password and gives no file, unless --insecure", { skip }, async (t) => {
  const s = await scene(t);
  const servers = await Promise.all([
    startFtps(s, "implicit", "wrong name"),
    startFtps(s, "explicit", "unknown issuer"),
    startFtps(s, "explicit", true, "expired"),
  ]);
  const { rows } = await s.get(servers.map((ftp) => ftp.url()));
  assert.deepEqual(errorsOf(rows), ["tls_failed", "tls_failed", "tls_failed"], rows[2].message);
  assert.deepEqual([servers.map((ftp) => ftp.count("PASS")), s.files()], [[0, 0, 1], []]);
  assertStored(s, (await s.get(null, ["--insecure", "--retry-failed"])).rows, () => "hi");
});

test("ftps serves as a list's URL, as its base and as a redirect's target", { skip }, async (t) => {
  const s = await scene(t);
  const ftp = await startFtps(s, "implicit");
  const site = await s.web.site("127.0.0.1", redirect(ftp.url()));
  s.write("public/list.txt", [site.url(), "f"]);
  const { code, stderr, rows } = await s.get(null, ["-i", ftp.url("list.txt"), "--base", ftp.url("")]);
  assert.deepEqual([code, rows?.length], [0, 2], stderr);
  assertStored(s, rows, () => "hi");
});

test("an ftps URL has the same normal form as any other", () => {
  assert.deepEqual(
    ["FTPS://Bücher.TEST:990", "ftps://0x7f.1:21/a b", "ftps:///a"].map((url) => normalUrl(url)),
    ["ftps://xn--bcher-kva.test/", "ftps://127.0.0.1:21/a%20b", undefined],
  );
});
