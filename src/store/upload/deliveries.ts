/** What holders have been told to upload, on the frontier's thread. Each delivery ends with a receipt, or with its holder gone. */
import { rmSync } from "node:fs";
import type { Parcel, Receipt, WriterEvent, WriterOrder } from "../writers.js";
import type { Destination } from "./destination.js";
import { placeOf } from "./s3.js";
import { noteUpload, PART_SIZE } from "./unfinished.js";

/** Without a receipt, the holder is gone with all that it had. */
export type OnDelivered = (receipt: Receipt | undefined) => void;

export class Deliveries {
  readonly #to: Destination;
  readonly #send: (holder: string, order: WriterOrder) => void;
  readonly #open = new Map<number, { holder: string; note: string | undefined; done: OnDelivered }>();
  #lastId = 0;

  constructor(to: Destination, send: (holder: string, order: WriterOrder) => void) {
    this.#to = to;
    this.#send = send;
  }

  /** `bytes` is at least the length of the parcel's largest file. */
  order(holder: string, parcel: Parcel, bytes: number, done: OnDelivered): void {
    const { output, url, owner, obeys } = this.#to;
    // The holder's own note of an upload in parts may be lost with its disk.
    const note = "path" in parcel && bytes > PART_SIZE ? noteUpload(output, placeOf(url, parcel.path)) : undefined;
    this.#open.set(++this.#lastId, { holder, note, done });
    this.#send(holder, { ...parcel, id: this.#lastId, to: { url, owner, obeys } });
  }

  hear(event: WriterEvent): void {
    if (event.kind === "delivered") for (const receipt of event.receipts) this.#end(receipt.id, receipt);
    if (event.kind !== "gone") return;
    for (const [id, { holder }] of this.#open) if (holder === event.writer) this.#end(id, undefined);
  }

  #end(id: number, receipt: Receipt | undefined): void {
    const delivery = this.#open.get(id);
    this.#open.delete(id);
    if (receipt && delivery?.note) rmSync(delivery.note, { force: true });
    delivery?.done(receipt);
  }
}
