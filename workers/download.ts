/** One request while it is carried out. It joins a transport to a reader of the body, and ends with one outcome. */

import { diskHalt, HaltError, isDiskFault, isSystemError, messageOf } from "../src/model/errors.js";
import { again, failure, type Outcome, type Reply, type TimedOutcome } from "../src/model/outcome.js";
import type { RoundTrip, Timing } from "../src/model/pace.js";
import type { Request, Share } from "../src/model/request.js";
import type { WorkerSettings } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";
import type { PartialFile, TempFiles } from "../src/store/temp-files.js";
import { Deadlines } from "./deadlines.js";
import type { WorkerLeases } from "./leases.js";
import type { Outbox } from "./outbox.js";
import { PieceReader } from "./response/piece.js";
import type { BodyReader, ReaderOwner } from "./response/reader.js";
import type { Throttle } from "./throttle.js";
import { isLackOfResources } from "./transports/connect-errors.js";
import type { Head, Receiver, Transport } from "./transports/transport.js";

export interface DownloadTools {
  settings: WorkerSettings;
  leases: WorkerLeases;
  throttle: Throttle | undefined;
  outbox: Outbox;
  temp: TempFiles;
  /** Calls `send` once the thread has room for what the request will bring. */
  admit(request: Request, send: () => void): void;
  /** Makes the reader for a body. */
  read(download: Download, head: Head, partial: PartialFile | undefined): BodyReader;
}

export interface DownloadListener {
  /** Called once: with the outcome, or before there is one. */
  laneFree(outcome?: Outcome): void;
  ended(): void;
}

export class Download implements Receiver, ReaderOwner {
  ended = false;
  reader: BodyReader | undefined;
  readonly #tools: DownloadTools;
  readonly #listener: DownloadListener;
  readonly #lease: number;
  readonly #deadlines: Deadlines;
  #transport: Transport | undefined;
  #partial: PartialFile | undefined;
  #reply: Reply = {};
  readonly #startedAt = now();
  #writtenAt = 0;
  #answeredAt = 0;
  /** The body is whole, so the server has no deadline any more. */
  #finishing = false;
  #released = false;
  /** Chunks that `--limit-rate` has yet to pay for. */
  #unpaid = 0;
  /** For how long `--limit-rate` has stopped the reading. */
  #throttledFor = 0;
  /** The server's time, once the body is whole. */
  #served: number | undefined;
  #timing: Timing | undefined;
  #roundTrip: RoundTrip | undefined;

  constructor(
    readonly request: Request,
    tools: DownloadTools,
    listener: DownloadListener,
  ) {
    this.#tools = tools;
    this.#listener = listener;
    this.#lease = tools.leases.numberOf(request.worker);
    this.#deadlines = new Deadlines(tools.settings, request.options.elapsed ?? 0);
  }

  async start(transport: Transport): Promise<void> {
    const { kind, fetch, options } = this.request;
    const { temp, settings } = this.#tools;
    this.#transport = transport;
    if (options.share) {
      const piece = new PieceReader(this, options.share, temp, settings.split as number);
      [this.reader, this.#partial] = [piece, piece.wanted];
      if (!piece.wanted) return this.end(again("unsent"));
    } else if ((kind === "file" || kind === "list") && options.resume && !options.headers?.range)
      this.#partial = temp.findPartial(fetch);
    return transport.send(this.request, this.#partial, this);
  }

  /** Ends the download if the worker's lease is gone. */
  mayGoOn(): boolean {
    if (!this.#holdsLease) this.end(again("lost"));
    return !this.ended;
  }

  connected(roundTrip: RoundTrip): void {
    this.#roundTrip = roundTrip;
  }

  heard(): void {
    this.#deadlines.enter("waiting");
  }

  written(): void {
    this.#writtenAt = this.#deadlines.enter("waiting");
    if (this.request.paced) this.#tools.outbox.written(this.request, this.#writtenAt);
  }

  head(head: Head): void {
    if (this.ended) return;
    this.#answeredAt = this.#deadlines.enter("receiving");
    this.#reply = head.reply;
    try {
      this.reader ??= this.#tools.read(this, head, head.resumes ? this.#partial : undefined);
      this.reader.open();
    } catch (error) {
      this.crash(error);
    }
  }

  data(chunk: Buffer): void {
    if (this.#finishing || !this.mayGoOn()) return;
    this.#tools.outbox.received += chunk.length;
    this.#deadlines.received(chunk.length);
    if (this.#tools.throttle) this.#waitUntilPaid(this.#tools.throttle, chunk.length);
    try {
      this.reader?.write(chunk);
    } catch (error) {
      this.crash(error);
    }
  }

  complete(): void {
    if (this.ended || this.#finishing) return;
    this.#finishing = true;
    this.#served = this.#servedSoFar;
    this.#timing = this.#timingSoFar;
    if (this.#unpaid === 0) this.#finish();
  }

  abort(outcome: Outcome): void {
    if (!this.#finishing) this.end(outcome);
  }

  release(): void {
    if (this.ended || this.#released) return;
    this.#released = true;
    this.#listener.laneFree();
    this.#tools.outbox.post({ kind: "freed", request: this.request.id });
  }

  beginStep(name: string | undefined): void {
    this.#deadlines.beginStep(name);
  }

  offer(share: Share): void {
    this.#tools.outbox.post({ kind: "offer", request: this.request.id, share });
  }

  /** `late` is time in which this thread did not listen. */
  tick(at: number, late: number): void {
    if (!this.#finishing && !this.mayGoOn()) return;
    try {
      if (!this.#finishing) this.reader?.tick?.(at);
    } catch (error) {
      return this.crash(error);
    }
    if (this.#unpaid > 0) return;
    this.#deadlines.extend(late);
    const timeout = this.#finishing
      ? this.#deadlines.checkStep(at, this.reader?.size ?? 0)
      : this.#deadlines.check(at, this.reader?.total);
    if (timeout) this.end(timeout);
  }

  crash(error: unknown): void {
    if (this.ended) return;
    const { outbox, settings } = this.#tools;
    const message = messageOf(error);
    if (error instanceof HaltError || isDiskFault(error)) {
      outbox.halt(error instanceof HaltError ? error : diskHalt(settings.output, error));
      this.end(again("lost"));
    } else if (isLackOfResources(error)) this.end({ ...again("local"), message });
    else if (isSystemError(error)) this.end(failure("write_failed", `cannot write the file: ${message}`));
    else this.end(failure("worker_crashed", `the worker failed: ${message}`));
  }

  /** The first outcome counts. */
  end(given: Outcome): void {
    if (this.ended) return;
    // A copy, since some outcomes are constants. Spreading objects of so many shapes would be several times slower.
    const outcome: TimedOutcome = Object.assign({}, given.kind === "failed" ? this.#reply : undefined, given);
    if (outcome.kind === "failed") outcome.elapsed = this.#deadlines.elapsed;
    const { quota } = this.#reply;
    // Its time ran from the head.
    if (quota) outcome.quota = { ...quota, reset: Math.max(quota.reset - (now() - this.#answeredAt), 0) };
    this.ended = true;
    try {
      this.reader?.close(outcome, this.#holdsLease);
      if (outcome.kind === "again" && outcome.reason === "afresh") this.#tools.temp.removePartial(this.request.fetch);
    } catch {
      // The outcome stands, and the next run clears what is left.
    }
    const served = this.#served ?? this.#servedSoFar;
    const timing = this.#timing ?? this.#timingSoFar;
    this.#tools.outbox.ownTime.ended(now() - this.#startedAt - this.#throttledFor, served);
    outcome.served = served;
    if (timing) outcome.timing = timing;
    this.#tools.outbox.ended(this.request, this.#writtenAt, outcome);
    if (!this.#released) this.#listener.laneFree(outcome);
    this.#listener.ended();
  }

  get #servedSoFar(): number {
    return Math.max(now() - this.#startedAt - this.#throttledFor - this.#tools.outbox.ownTime.lag, 0);
  }

  get #timingSoFar(): Timing | undefined {
    if (!this.request.timed || this.#writtenAt === 0) return undefined;
    const ownDelay = this.#throttledFor + this.#tools.outbox.ownTime.lag;
    return { took: now() - this.#writtenAt, ownDelay, roundTrip: this.#roundTrip };
  }

  get #holdsLease(): boolean {
    return this.#tools.leases.holds(this.request.worker, this.#lease);
  }

  /** Reading, and the deadlines, stop meanwhile. */
  #waitUntilPaid(throttle: Throttle, bytes: number): void {
    const since = now();
    if (this.#unpaid++ === 0) this.#transport?.pause();
    throttle.spend(bytes, () => {
      if (--this.#unpaid > 0) return;
      this.#deadlines.extend(now() - since);
      this.#throttledFor += now() - since;
      this.#transport?.resume();
      if (this.#finishing) this.#finish();
    });
  }

  #finish(): void {
    const { reader } = this;
    if (!this.mayGoOn() || !reader) return;
    this.#tools.outbox.ownTime
      .finishing(() => reader.finish())
      .then(
        (outcome) => outcome && this.end(outcome),
        (error: unknown) => this.crash(error),
      );
  }
}
