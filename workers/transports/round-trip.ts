/** The network's share of an answer's time, from how long a connection takes to open. */
import type { Socket } from "node:net";
import type { RoundTrip } from "../../src/model/pace.js";
import { now } from "../../src/runtime/clock.js";

/** In milliseconds. A longer time means a lost packet, and is no measurement. */
const LOOK = { every: 1, longest: 800 };

/**
 * A busy thread notices the connection late, so this gives two bounds. The lower is the second-last tick of a timer: the
 * event loop has looked at its sockets after that, and this one was still connecting.
 */
export function measureRoundTrip(socket: Socket, measured: (roundTrip: RoundTrip) => void): void {
  // Node starts connecting in the next tick.
  process.nextTick(() => {
    const start = now();
    let [surely, latest] = [0, 0];
    const timer = setInterval(() => {
      [surely, latest] = [latest, now() - start];
      if (!socket.connecting || latest > LOOK.longest) clearInterval(timer);
    }, LOOK.every);
    socket.once("connect", () => latest <= LOOK.longest && measured([surely, now() - start]));
  });
}
