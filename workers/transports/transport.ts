/** A transport turns a request into a head and bytes. It knows nothing of files, deadlines or threads. */
import type { Outcome, Reply } from "../../src/model/outcome.js";
import type { RoundTrip } from "../../src/model/pace.js";
import type { Request } from "../../src/model/request.js";
import type { PartialFile } from "../../src/store/temp-files.js";
import type { Coding } from "../response/codings.js";

/** The start of an answer whose body is wanted. */
export interface Head {
  reply: Reply;
  /** The whole length as it is sent, with any part that we have; 0 if unknown. */
  total: number;
  /** The bytes go on from the partial file that the transport was given. */
  resumes: boolean;
  /** The outermost first. */
  codings: Coding[];
  /** With one, a cut body can be resumed. */
  validator: string | undefined;
  /** Other ranges of this very version can be asked for beside this answer. */
  splittable?: boolean;
  /** Of an HTTP answer, by their names in lower case. */
  fields?: Map<string, string[]>;
}

export interface Receiver {
  /** The request has its outcome, and any further call is ignored. */
  readonly ended: boolean;
  /** To be asked just before the request is written. */
  mayGoOn(): boolean;
  /** The TCP connection has taken at least this long. */
  connected(roundTrip: RoundTrip): void;
  /** The server has spoken, though not with the answer. */
  heard(): void;
  written(): void;
  head(head: Head): void;
  /** The chunk is only borrowed. */
  data(chunk: Buffer): void;
  complete(): void;
  /** Ends the request in any other way than with a whole body. */
  abort(outcome: Outcome): void;
  /** For an error of this machine, which is no fault of the server's. */
  crash(error: unknown): void;
}

/** One connection, for one request at a time. It never reconnects: a request that the channel did not see is never sent. */
export interface Transport {
  /** It is open, and its last answer was read to the end. */
  readonly reusable: boolean;
  /** Connects if need be. With `partial`, it asks for the rest of that. */
  send(request: Request, partial: PartialFile | undefined, receiver: Receiver): Promise<void>;
  pause(): void;
  resume(): void;
  close(): void;
}

/** The request's origin, with its login from the URL or from netrc. */
export function originWithLogin({ url, options }: Request): URL {
  const origin = new URL(url);
  if (options.login) [origin.username, origin.password] = options.login;
  return origin;
}

/** The path and query as they are written: `URL` would escape characters that a signature covers. */
export const targetOf = ({ url }: Request): string => url.slice(url.indexOf("/", url.indexOf("//") + 2));
