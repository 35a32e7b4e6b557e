/** A link of a given speed to a port on loopback, which all its connections share. */
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

/** Unused time that may be made up for, in milliseconds. */
const SLACK = 20;

/** Only what is sent towards `port` is held back. */
export async function slowLink(port: number, bytesPerSecond: number): Promise<{ port: number; close(): void }> {
  let freeAt = 0;
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    near.on("data", (chunk: Buffer) => {
      freeAt = Math.max(freeAt, performance.now() - SLACK) + (1000 * chunk.length) / bytesPerSecond;
      far.write(chunk);
      const wait = freeAt - performance.now();
      if (wait <= 0) return;
      near.pause();
      setTimeout(() => near.resume(), wait);
    });
    near.on("end", () => far.end()).on("error", () => far.destroy());
    far.on("error", () => near.destroy()).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
}
