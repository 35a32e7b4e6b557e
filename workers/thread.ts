/** The one long task of a piscina thread: it serves its workers until it is told to stop. */

import type { MessagePort } from "node:worker_threads";
import { hasArchives } from "../src/model/layout.js";
import { REQUEST } from "../src/pool/forms.js";
import type { ToThread, WorkerSettings } from "../src/pool/messages.js";
import { fromFlat } from "../src/runtime/flat.js";
import { Buffers } from "../src/store/buffers.js";
import { FileStore } from "../src/store/files/file-store.js";
import { TempFiles } from "../src/store/temp-files.js";
import { temporaryStore } from "../src/store/temporary-store.js";
import { Handler } from "./handler.js";
import { Resizer } from "./images/resizer.js";
import { SharedMemory } from "./images/shared-memory.js";
import { ThreadLanes } from "./lanes.js";
import { WorkerLeases } from "./leases.js";
import { Outbox } from "./outbox.js";
import { continueFrom, ExistingReader, isCurrent, mayContinue } from "./response/existing.js";
import { FileReader } from "./response/file.js";
import { SmallBodyReader } from "./response/small.js";
import type { FileTools } from "./response/steps.js";
import { Throttle } from "./throttle.js";

/** A picture goes from the socket to sharp with no file between. */
const FOR_PICTURES = { largest: 4 << 20, inUse: 48 << 20 };

export default async function serve({
  port,
  settings,
}: {
  port: MessagePort;
  settings: WorkerSettings;
}): Promise<void> {
  const { output, perIp } = settings;
  const outbox = new Outbox((message) => port.postMessage(message));
  const memory = new SharedMemory((message) => outbox.post(message));
  const temp = new TempFiles(output, new Buffers(settings.images && FOR_PICTURES));
  const throttle = settings.throttled ? new Throttle((bytes) => outbox.post({ kind: "spent", bytes })) : undefined;
  const archives = hasArchives(settings.layout)
    ? new (await import("../src/store/archives/archive-store.js")).ArchiveStore(settings, (file) =>
        outbox.post({ kind: "needsArchive", file }),
      )
    : undefined;
  const files: FileTools = {
    settings,
    temp,
    store: archives ?? (settings.isHolder ? temporaryStore(perIp) : new FileStore(output, perIp)),
    handler: undefined,
    resizer: undefined,
  };
  // What the user has asked of the files is not asked of the lists.
  const unfiltered = {
    ...settings,
    maxSize: undefined,
    acceptType: [],
    robots: false,
    optOuts: false,
    images: undefined,
  };
  const lists: FileTools = { ...files, settings: unfiltered, store: temporaryStore(perIp) };
  const lanes = new ThreadLanes({
    settings,
    outbox,
    temp,
    throttle,
    leases: new WorkerLeases(settings.leased),
    admit(request, send) {
      if (files.resizer) files.resizer.admit(request, send);
      // Where the copy fails, the file is fetched whole.
      else if (mayContinue(request, settings)) continueFrom(request, temp).then(send, send);
      else send();
    },
    read(download, head, partial) {
      if (download.request.kind === "small") return new SmallBodyReader(download, head);
      if (isCurrent(download.request, head, settings)) return new ExistingReader(download, head, settings);
      return new FileReader(download, head, partial, download.request.kind === "list" ? lists : files);
    },
  });
  const stopped = new Promise<void>((resolve) => {
    port.on("message", (message: ToThread) => {
      if (message.kind === "requests") for (const request of fromFlat(message.requests, REQUEST)) lanes.take(request);
      else if (message.kind === "archive") archives?.fill(message.archive);
      else if (message.kind === "handBack") lanes.handBack(message.address);
      else if (message.kind === "release") lanes.release(message.lanes);
      else if (message.kind === "leases") lanes.renew(message.leases);
      else if (message.kind === "paid") throttle?.paid();
      else if (message.kind === "hasMemory") memory.granted();
      else if (message.kind === "ping") outbox.post({ kind: "pong" });
      else resolve();
    });
  });
  const open = async (): Promise<void> => {
    // What has ended must be known before code runs that may kill the thread, or as it does.
    const announce = (requests: number[]): void => outbox.post({ kind: "handling", requests });
    if (settings.handler) files.handler = await Handler.load(settings.handler, settings.timeout, announce);
    if (settings.images) files.resizer = await Resizer.load(settings.images, settings.timeout, memory);
    process.on("exit", () => outbox.flush());
    outbox.post({ kind: "ready" });
  };
  open().catch((error: unknown) => outbox.halt(error));
  await stopped;
  lanes.close();
  files.resizer?.close();
  files.store.close();
  outbox.flush();
  port.close();
}
