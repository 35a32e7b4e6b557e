/** A reader takes the body of an answer, and gives its request's outcome. */

import type { Outcome } from "../../src/model/outcome.js";
import type { Request, Share } from "../../src/model/request.js";

export interface BodyReader {
  /** The bytes that it has, and the declared length, which is 0 if unknown. */
  readonly size: number;
  readonly total: number;
  open(): void;
  /** The chunk is only borrowed. */
  write(chunk: Buffer): void;
  tick?(at: number): void;
  /** The body has ended. Gives nothing if the request has ended some other way. */
  finish(): Promise<Outcome | undefined>;
  /** The request has this outcome, to which the reader may add. Without `mayWrite`, the disk is another's now. */
  close(outcome: Outcome, mayWrite: boolean): void;
}

/** What a reader may ask of its download. */
export interface ReaderOwner {
  readonly request: Request;
  mayGoOn(): boolean;
  /** No more of the body is wanted. */
  complete(): void;
  /** After `complete`: it closes the connection, and gives the lane to the next request. */
  release(): void;
  /** Starts the deadline of a step that the whole body passes. A step without a name has none here. */
  beginStep(name: string | undefined): void;
  /** Asks the channel for one more piece. */
  offer(share: Share): void;
  end(outcome: Outcome): void;
  crash(error: unknown): void;
}
