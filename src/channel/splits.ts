/**
 * Large files whose workers have offered to share them. A piece is a request like any, so the cap and the delay hold for
 * it. It joins its host's queue only when its address has no row left to start.
 */
import type { Outcome } from "../model/outcome.js";
import type { Request, Share } from "../model/request.js";
import type { Address, Host } from "./address.js";

/** A piece's id is negative, and has its channel's number in it, so that it is unlike any other on the machine. */
const MOST_CHANNELS = 4096;

interface Split {
  host: Host;
  first: Request;
  /** Its pieces that are queued or under way. */
  pieces: number;
  /** That of the first request. It is reported after the last piece has ended, which keeps the host here till then. */
  outcome?: Outcome;
}

export class Splits {
  readonly #channel: number;
  /** By the id of a first request, or of a piece. */
  readonly #splits = new Map<number, Split>();
  #pieces = 0;

  constructor(channel: number) {
    this.#channel = channel;
  }

  offer(host: Host, first: Request, share: Share): void {
    this.#splits.set(first.id, this.#splits.get(first.id) ?? { host, first, pieces: 0 });
    host.address.offers.set(first.id, share);
  }

  /** Queues a piece for the oldest offer, if the address has nothing else to start. Returns its host. */
  queuePiece(address: Address): Host | undefined {
    if (address.offers.size === 0 || address.rows > 0) return undefined;
    const offer = [...address.offers].find(([id]) => !this.#splits.get(id)?.host.skip);
    if (!offer) return undefined;
    const [id, share] = offer;
    const split = this.#splits.get(id) as Split;
    const { host, first } = split;
    const { urgent: _, resume: __, ...options } = first.options;
    const pieceId = -(++this.#pieces * MOST_CHANNELS + this.#channel);
    address.offers.delete(id);
    split.pieces++;
    this.#splits.set(pieceId, split);
    host.requests.push({ ...first, id: pieceId, kind: "piece", options: { ...options, share } });
    host.setRows(host.rows + 1);
    return host;
  }

  /** The request whose options a piece has; for any other, itself. */
  firstOf(request: Request): Request {
    return this.#splits.get(request.id)?.first ?? request;
  }

  /** Gives the request that is settled by this end, and its outcome: itself, a piece's first request, or none yet. */
  ended(request: Request, outcome: Outcome): [Request, Outcome] | undefined {
    const split = this.#splits.get(request.id);
    if (!split) return [request, outcome];
    this.#splits.delete(request.id);
    if (request.kind === "piece") split.pieces--;
    else {
      split.outcome = outcome;
      split.host.address.offers.delete(request.id);
      this.withdraw(split.host, split);
    }
    return split.outcome && split.pieces === 0 ? [split.first, split.outcome] : undefined;
  }

  /** Takes the host's piece out of its queue, if it has one there, and if that is `of` this file where one is named. */
  withdraw(host: Host, of?: Split): void {
    const index = host.requests.findIndex(({ kind }) => kind === "piece");
    const id = host.requests[index]?.id as number;
    const split = this.#splits.get(id);
    if (!split || (of && split !== of)) return;
    split.pieces--;
    this.#splits.delete(id);
    host.requests.splice(index, 1);
    host.setRows(Math.max(host.rows - 1, 0));
  }
}
