// A name server on loopback. It knows only what a test tells it, and forwards nothing.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import packet from "dns-packet";

const RESPONSE_CODES = { ok: 0, servfail: 2, unknown: 3, refused: 5 };

export async function startDns() {
  const socket = createSocket({ type: "udp4", recvBufferSize: 1 << 20 });
  const records = new Map();
  const queries = [];

  socket.on("message", (bytes, from) => {
    const { id, questions } = packet.decode(bytes);
    const name = questions[0].name.toLowerCase();
    const { type } = questions[0];
    queries.push({ name, type, at: performance.now() });
    const { answer, ttl } = records.get(name) ?? records.get("*") ?? { answer: "unknown" };
    const given = typeof answer === "function" ? answer(type) : answer;
    if (given === "silent") return;
    const code = RESPONSE_CODES[Array.isArray(given) ? "ok" : given];
    const answers = (Array.isArray(given) ? given : [])
      .filter((ip) => type === (isIPv6(ip) ? "AAAA" : "A"))
      .map((data) => ({ name: questions[0].name, type, ttl, data }));
    const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | code;
    socket.send(packet.encode({ id, type: "response", flags, questions, answers }), from.port, from.address);
  });
  socket.bind(0, "127.0.0.1");
  await once(socket, "listening");

  let open = true;
  return {
    /** The value for `--dns-server`. */
    server: `127.0.0.1:${socket.address().port}`,
    queries,
    /**
     * `answer` is a list of addresses, "unknown", "servfail", "refused" or "silent", or a function that gives one of
     * these. The name `*` covers every name without a record.
     */
    set(name, answer, ttl = 300) {
      records.set(name, { answer, ttl });
    },
    close() {
      if (open) socket.close();
      open = false;
    },
  };
}
