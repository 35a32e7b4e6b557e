// A real S3 store on loopback, SeaweedFS, behind a relay that a test can make fail.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { S3 } from "@aws-sdk/client-s3";
import { lacksProgram } from "./needs.js";
import { until } from "./program.js";
import { freePort } from "./scene.js";

export const lacksStore = lacksProgram("weed", "version");

export const KEYS = { AWS_ACCESS_KEY_ID: "test-key-id", AWS_SECRET_ACCESS_KEY: "test-secret" };

export async function startStore() {
  const folder = mkdtempSync(join(tmpdir(), "politeget-store-"));
  const ports = {};
  for (const part of ["master", "volume", "filer", "s3"])
    for (const end of ["", ".grpc"]) ports[`${part}.port${end}`] = await freePort();
  const words = [
    ...["server", `-dir=${folder}`, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0"],
    ...["-master.volumeSizeLimitMB=64", "-volume.max=60", "-master.telemetry=false"],
    ...Object.entries(ports).map(([name, port]) => `-${name}=${port}`),
  ];
  const child = spawn("weed", words, {
    cwd: folder,
    env: { PATH: process.env.PATH, ...KEYS },
    stdio: "ignore",
    timeout: 1_800_000,
  });
  const port = ports["s3.port"];
  const credentials = { accessKeyId: KEYS.AWS_ACCESS_KEY_ID, secretAccessKey: KEYS.AWS_SECRET_ACCESS_KEY };
  const client = new S3({
    endpoint: `http://127.0.0.1:${port}`,
    region: "us-east-1",
    forcePathStyle: true,
    credentials,
  });
  const Bucket = "sets";
  await until(() => client.createBucket({ Bucket }).catch(() => false));
  // SeaweedFS takes its first write at once, and then warms up for 15 s. Meanwhile one write waits, and two at once fail.
  for (const Key of ["first", "ready"])
    await until(() => client.putObject({ Bucket, Key, Body: "x".repeat(100_000) }).catch(() => false));

  return {
    put: (Key, Body) => client.putObject({ Bucket, Key, Body }),
    async change(Key, edit) {
      const { Body, Metadata } = await client.getObject({ Bucket, Key });
      await client.putObject({ Bucket, Key, Metadata, Body: edit(Buffer.from(await Body.transformToByteArray())) });
    },
    remove: (Key) => client.deleteObject({ Bucket, Key }),
    get: async (Key) => Buffer.from(await (await client.getObject({ Bucket, Key })).Body.transformToByteArray()),
    keys: async (Prefix) =>
      ((await client.listObjectsV2({ Bucket, Prefix })).Contents ?? [])
        .map(({ Key }) => Key.slice(Prefix.length))
        .sort(),
    /** The objects below a prefix, with their metadata, in the form that `restore` takes. */
    async save(Prefix) {
      const { Contents = [] } = await client.listObjectsV2({ Bucket, Prefix });
      const read = async ({ Key }) => {
        const { Body, Metadata } = await client.getObject({ Bucket, Key });
        return { Key, Metadata, base64: await Body.transformToString("base64") };
      };
      return Promise.all(Contents.map(read));
    },
    restore: (objects) =>
      Promise.all(
        objects.map(({ base64, ...rest }) =>
          client.putObject({ Bucket, ...rest, Body: Buffer.from(base64, "base64") }),
        ),
      ),
    signal: (name) => child.kill(name),
    unfinished: async () => (await client.listMultipartUploads({ Bucket })).Uploads ?? [],

    /** `relay.fault(request)` may give a status to answer with, "drop" or "silent". `relay.env` points the program at it. */
    async relay(t) {
      const relay = { fault: () => undefined, requests: [] };
      const server = http.createServer((request, response) => {
        const { method, url: path, headers } = request;
        const fault = relay.fault(request);
        relay.requests.push(`${method} ${path}`);
        if (fault === "drop") return request.socket.destroy();
        if (fault === "silent") return;
        if (fault) return request.resume().on("end", () => response.writeHead(fault).end());
        const onward = http.request({ host: "127.0.0.1", port, method, path, headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
        );
        request.on("error", () => onward.destroy()).pipe(onward.on("error", () => response.destroy()));
      });
      await once(server.listen(0, "127.0.0.1"), "listening");
      t.after(() => server.close().closeAllConnections());
      relay.env = { ...KEYS, AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` };
      return relay;
    },

    async close() {
      client.destroy();
      child.kill("SIGKILL");
      await once(child, "exit");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
