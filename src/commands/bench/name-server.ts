import { createSocket } from "node:dgram";
import { once } from "node:events";
import packet from "dns-packet";

const NO_SUCH_NAME = 3;

/** A name server on loopback that knows only `addressOf`, and forwards nothing. Gives the value for `--dns-server`. */
export async function startNameServer(
  addressOf: (name: string) => string | undefined,
): Promise<{ server: string; close(): void }> {
  const socket = createSocket({ type: "udp4", recvBufferSize: 1 << 20 });
  socket.on("message", (bytes, from) => {
    try {
      const { id, questions = [] } = packet.decode(bytes);
      const { name = "", type } = questions[0] ?? {};
      const data = addressOf(name.toLowerCase());
      const answers = data && type === "A" ? [{ name, type, ttl: 3600, data }] : [];
      const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | (data ? 0 : NO_SUCH_NAME);
      socket.send(packet.encode({ id, type: "response", flags, questions, answers }), from.port, from.address);
    } catch {
      // Whatever that was, it was no query.
    }
  });
  await once(socket.bind(0, "127.0.0.1"), "listening");
  return { server: `127.0.0.1:${socket.address().port}`, close: () => socket.close() };
}
