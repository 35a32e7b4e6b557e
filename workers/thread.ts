/** The one long task of a piscina thread: it serves its workers until it is told to stop. */
import type { MessagePort } from "node:worker_threads";
import { toPlain } from "../src/model/errors.js";
import type { ToThread, WorkerSettings } from "../src/pool/messages.js";
import { Lines } from "./lanes.js";
import { Desk } from "./outbox.js";

export default async function serve({
  port,
  settings,
}: {
  port: MessagePort;
  settings: WorkerSettings;
}): Promise<void> {
  const desk = new Desk(settings, (message) => port.postMessage(message));
  const lines = new Lines(desk);
  const stopped = new Promise<void>((resolve) => {
    port.on("message", (message: ToThread) => {
      if (message.kind === "orders") for (const order of message.orders) lines.take(order);
      else if (message.kind === "handBack") lines.handBack(message.address);
      else if (message.kind === "leases") lines.renew(message.leases);
      else if (message.kind === "paid") desk.throttle.paid();
      else resolve();
    });
  });
  desk.open().then(
    () => desk.post({ kind: "ready" }),
    (error: unknown) => desk.post({ kind: "halt", error: toPlain(error) }),
  );
  await stopped;
  lines.close();
  desk.close();
  port.close();
}
