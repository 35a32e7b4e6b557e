/** One FTP session, in passive mode. It is reused for the next file, and counts as one connection. */

import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { Client, FTPError, type FTPResponse } from "basic-ftp";
import { parseEpsvResponse, parsePasvResponse } from "basic-ftp/dist/transfer.js";
import QuickLRU from "quick-lru";
import { HaltError, messageOf } from "../../src/model/errors.js";
import { again, failure, type Outcome } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";
import { decodeBytes, originOf } from "../../src/model/urls.js";
import type { PartialFile } from "../../src/store/temp-files.js";
import { FtpSockets, NoConnection } from "./ftp-sockets.js";
import { type Head, originWithLogin, type Receiver, type Transport } from "./transport.js";

/** The control connection is read and written as latin1, so that a path's bytes pass unchanged. */
const bytesOf = (text: string): string => decodeBytes(text).toString("latin1");

/** How long the closing reply is awaited once a file is whole. Firewalls drop a control connection that was long idle. */
const CLOSING_REPLY = 1000;

/** The reply that asks a client to come back later. */
const BUSY = 421;

/** Some servers say that they are full with 530, the code for a wrong login. */
const FULL =
  /(too many|maximum( number of)?) (\w{1,20} ){0,2}(client|user|connection|session)s|(client|user|connection|session)s? limit/i;

/** Servers demand TLS with all sorts of codes, at the login or at the transfer, so the words decide. */
const NAMES_TLS =
  /\b(TLS(v[\d.]+)?|SSL|FTPE?S|AUTH|PROT|(un)?encrypt(ed|ion)|(clear|plain) ?(text|FTP)|(in)?secured?)\b/i;
const DEMANDS =
  /\b(requir\w+|must|ha(ve|s) to|needs?|needed|us(e|ing)|mandatory|enforced|first|only|disabled|not (accept|allow|permit|support)\w*)\b/i;

/** The origins that have demanded TLS. Some hang up as they do, so it is asked for on a new connection. */
const demandingTls = new QuickLRU<string, true>({ maxSize: 10_000 });

export class FtpTransport implements Transport {
  /** A download has its own deadlines. */
  readonly #client = new Client(0);
  readonly #sockets: FtpSockets;
  #askedForTls = false;
  #idle = false;
  #receiver: Receiver | undefined;
  #paused = false;
  #goOn: (() => void) | undefined;
  #lastCommand = "";
  #lacksEpsv = false;

  constructor(first: Request) {
    const { ftp } = this.#client;
    this.#sockets = new FtpSockets(ftp, first);
    const send = ftp.send.bind(ftp);
    ftp.encoding = "latin1";
    ftp.send = (command) => {
      const isRequest = command.startsWith("RETR ");
      if (isRequest && !this.#receiver?.mayGoOn()) return;
      this.#lastCommand = command.slice(0, 4);
      send(command);
      if (isRequest) this.#receiver?.written();
    };
    // A transfer that is under way outlives its control connection.
    const closeWithError = ftp.closeWithError.bind(ftp);
    ftp.closeWithError = (error) => {
      const data = ftp.dataSocket;
      if (data && !data.destroyed && (data.readableEnded || data.listenerCount("data") > 0))
        data.once("close", () => closeWithError(error));
      else closeWithError(error);
    };
    const handle = ftp.handle.bind(ftp);
    ftp.handle = (command, handler) =>
      handle(command, (reply, task) => {
        if (reply instanceof Error) this.#sockets.dropUnsecuredData();
        else if (reply.code < 200) this.#sockets.secureData((outcome) => this.#receiver?.abort(outcome));
        handler(reply, task);
      });
    this.#client.prepareTransfer = () => this.#openDataConnection();
  }

  get reusable(): boolean {
    return this.#idle && !this.#client.closed;
  }

  async send(request: Request, partial: PartialFile | undefined, receiver: Receiver): Promise<void> {
    const reused = this.#idle;
    const url = originWithLogin(request);
    // By RFC 1738 the path starts in the login's own folder; `%2F` or `//` makes it absolute.
    const path = bytesOf(url.pathname.slice(1).replace(/;type=[aid]$/i, ""));
    const [user, password] = [
      bytesOf(url.username) || "anonymous",
      bytesOf(url.password) || (url.username ? "" : "politeget@"),
    ];
    if (/[\r\n\0]/.test(path + user + password)) {
      return receiver.abort(failure("invalid_url", "an FTP URL cannot hold a line break"));
    }
    this.#idle = false;
    this.#receiver = receiver;
    const reached = { file: false, data: false };
    try {
      if (!reused) await this.#open(request, receiver, user, password);
      receiver.heard();
      const size = Number(await this.#ask(`SIZE ${path}`)) || 0;
      reached.file = true;
      const head = headOf(size, await this.#ask(`MDTM ${path}`), partial);
      const { lastModified } = head.reply;
      if (lastModified && request.options.previous?.lastModified === lastModified) {
        this.#idle = true;
        return receiver.abort({ kind: "unchanged", lastModified });
      }
      receiver.head(head);
      await this.#retrieve(path, head.resumes ? (partial as PartialFile).bytes : 0, size, receiver, reached);
    } catch (error) {
      if (receiver.ended) return;
      if (error instanceof HaltError) throw error;
      if (reused && !reached.file) receiver.abort(again("stale"));
      else if (error instanceof NoConnection) receiver.abort(error.outcome);
      else if (!this.#askedForTls && demandsTls(error, path)) {
        demandingTls.set(originOf(request.url), true);
        receiver.abort(again("stale"));
      } else if (error instanceof FTPError) receiver.abort(this.#refusal(error, reached.file, password));
      else if (reached.data) receiver.abort(failure("truncated", "the transfer broke off"));
      else receiver.abort(failure("bad_response", `the FTP session broke off: ${messageOf(error).slice(0, 200)}`));
    }
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    const goOn = this.#goOn;
    this.#paused = false;
    this.#goOn = undefined;
    goOn?.();
  }

  close(): void {
    this.#idle = false;
    this.#sockets.close();
    this.#client.close();
  }

  async #open({ url }: Request, receiver: Receiver, user: string, password: string): Promise<void> {
    const client = this.#client;
    this.#askedForTls = url.startsWith("ftps:") || demandingTls.has(originOf(url));
    await this.#sockets.openControl();
    await client.ftp.handle(undefined, (greeting, task) => {
      if (greeting instanceof Error) task.reject(greeting);
      else if (greeting.code >= 200) task.resolve(greeting);
    });
    receiver.heard();
    if (this.#askedForTls && !client.ftp.hasTLS) {
      await client.send("AUTH TLS").catch((error: unknown) => {
        demandingTls.delete(originOf(url));
        throw error;
      });
      await this.#sockets.secureControl();
    }
    await client.login(user, password);
    if (client.ftp.hasTLS) {
      await client.sendIgnoringError("PBSZ 0");
      await client.send("PROT P");
    }
    await client.send("TYPE I");
  }

  /** Always to the control connection's address: the one in a PASV reply is often private, and could be anyone's. */
  async #openDataConnection(): Promise<FTPResponse> {
    const open = async (command: string, portIn: (message: string) => number): Promise<FTPResponse> => {
      const reply = await this.#client.send(command);
      await this.#sockets.openData(portIn(reply.message));
      return reply;
    };
    try {
      if (!this.#lacksEpsv) return await open("EPSV", parseEpsvResponse);
    } catch (error) {
      if (error instanceof HaltError || (error instanceof FTPError && error.code === BUSY)) throw error;
      this.#lacksEpsv = true;
    }
    return open("PASV", (message) => parsePasvResponse(message).port).catch((error: unknown) => {
      // The server itself was reached, so this must not count against its address.
      const isUnreached = error instanceof NoConnection && error.outcome.kind === "failed";
      throw isUnreached ? new Error(`no data connection: ${error.outcome.message}`) : error;
    });
  }

  /** The value of a 213 reply; empty where the server does not know the command or the file. */
  async #ask(command: string): Promise<string> {
    try {
      return (await this.#client.send(command)).message.slice(4).trim();
    } catch (error) {
      if (error instanceof FTPError && error.code !== BUSY) return "";
      throw error;
    }
  }

  async #retrieve(
    path: string,
    from: number,
    total: number,
    receiver: Receiver,
    reached: { data: boolean },
  ): Promise<void> {
    if (receiver.ended) return;
    let bytes = from;
    const sink = new Writable({
      write: (chunk: Buffer, _, done) => {
        reached.data = true;
        bytes += chunk.length;
        receiver.data(chunk);
        if (this.#paused) this.#goOn = done;
        else done();
      },
    });
    const transfer = this.#client.downloadTo(sink, path, from);
    const confirmed = transfer.then(
      () => true,
      () => false,
    );
    // The sink is ended when the data ends, and also when the transfer fails.
    await finished(sink).catch(() => {});
    if (total > 0 && bytes === total && !receiver.ended) {
      const timer = setTimeout(() => this.close(), CLOSING_REPLY);
      const alive = setInterval(() => receiver.heard(), CLOSING_REPLY / 20);
      this.#idle = await confirmed;
      clearTimeout(timer);
      clearInterval(alive);
    } else {
      await transfer;
      this.#idle = !receiver.ended;
    }
    receiver.complete();
  }

  #refusal({ code, message }: FTPError, loggedIn: boolean, password: string): Outcome {
    if (this.#lastCommand === "REST" && code >= 500) return again("afresh");
    const status = code === 530 && FULL.test(message) ? BUSY : code;
    this.#idle = loggedIn && status >= 500;
    // The reply to a login may repeat it.
    const text = password ? message.replaceAll(password, "***") : message;
    const isWrongLogin = this.#lastCommand === "PASS" && status !== BUSY;
    return failure("ftp_status", `the server answered ${isWrongLogin ? `${code} to the login` : text.slice(0, 200)}`, {
      status,
    });
  }
}

export function demandsTls(error: unknown, path: string): boolean {
  if (!(error instanceof FTPError)) return false;
  // A reply may repeat the path, which can hold any word. A short path can also be a part of a word.
  const words = error.message.replaceAll(path, (_, at: number, reply: string) =>
    /\w/.test(reply.charAt(at - 1) + reply.charAt(at + path.length)) ? path : "",
  );
  return error.code === 534 || (NAMES_TLS.test(words) && DEMANDS.test(words));
}

/** From the replies to SIZE and MDTM. */
function headOf(total: number, stamp: string, partial: PartialFile | undefined): Head {
  const modified = Date.parse(stamp.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d).*|.*/s, "$1-$2-$3T$4:$5:$6Z"));
  const lastModified = Number.isNaN(modified) ? undefined : new Date(modified).toUTCString();
  const validator = total > 0 ? lastModified : undefined;
  const isSame = partial?.validator === "" || (partial?.validator === validator && partial?.total === total);
  const resumes = !!partial && isSame && partial.bytes < total;
  return { reply: { lastModified }, total, resumes, codings: [], validator };
}
