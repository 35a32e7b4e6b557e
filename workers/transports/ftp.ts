/** One FTP session, in passive mode. It is reused for the next file, and counts as one connection. */
import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { Client, enterPassiveModeIPv6, FTPError, type FTPResponse } from "basic-ftp";
import { connectForPassiveTransfer, parsePasvResponse } from "basic-ftp/dist/transfer.js";
import { messageOf } from "../../src/model/errors.js";
import { decodeBytes } from "../../src/model/urls.js";
import type { Partial } from "../../src/store/temp-files.js";
import type { Attempt, Connection } from "../download.js";
import { Body } from "../response/file.js";
import { failToConnect, reached } from "./connect-errors.js";

/** The control connection is read and written as latin1, so that a path's bytes pass unchanged. */
const bytesOf = (text: string): string => decodeBytes(text).toString("latin1");

/** How long the closing reply is awaited once a file is whole. Firewalls drop a control connection that was long idle. */
const CLOSING_REPLY = 1000;

/** The reply that asks a client to come back later. */
const BUSY = 421;

/** Some servers say that they are full with 530, the code for a wrong login. */
const FULL =
  /(too many|maximum( number of)?) (\w{1,20} ){0,2}(client|user|connection|session)s|(client|user|connection|session)s? limit/i;

export class FtpConnection implements Connection {
  /** The attempt has its own deadlines. */
  readonly #client = new Client(0);
  #idle = false;
  #attempt: Attempt | undefined;
  #lastCommand = "";
  #lacksEpsv = false;

  constructor() {
    const { ftp } = this.#client;
    const send = ftp.send.bind(ftp);
    ftp.encoding = "latin1";
    ftp.send = (command) => {
      const isRequest = command.startsWith("RETR ");
      if (isRequest && !this.#attempt?.mayGoOn()) return;
      this.#lastCommand = command.slice(0, 4);
      send(command);
      if (isRequest) this.#attempt?.written();
    };
    // A transfer that is under way outlives its control connection.
    const closeWithError = ftp.closeWithError.bind(ftp);
    ftp.closeWithError = (error) => {
      const data = ftp.dataSocket;
      if (data && !data.destroyed && data.readableFlowing !== null) data.once("close", () => closeWithError(error));
      else closeWithError(error);
    };
    this.#client.prepareTransfer = () => this.#openDataConnection();
  }

  get reusable(): boolean {
    return this.#idle && !this.#client.closed;
  }

  async request(attempt: Attempt, url: URL): Promise<void> {
    const reused = this.#idle;
    // By RFC 1738 the path starts in the login's own folder; `%2F` or `//` makes it absolute.
    const path = bytesOf(url.pathname.slice(1).replace(/;type=[aid]$/i, ""));
    const login = [bytesOf(url.username) || "anonymous", bytesOf(url.password) || (url.username ? "" : "politeget@")];
    if (/[\r\n\0]/.test(path + login.join())) return attempt.fail("invalid_url", "an FTP URL cannot hold a line break");
    this.#idle = false;
    this.#attempt = attempt;
    let greeted = reused;
    let answered = false;
    try {
      if (!reused) {
        await this.#client.connect(attempt.order.address, Number(url.port) || 21);
        greeted = true;
        reached(attempt.order.address);
        attempt.enter("waiting");
        await this.#client.login(...login);
        await this.#client.send("TYPE I");
      } else attempt.enter("waiting");
      const size = await this.#ask(`SIZE ${path}`);
      answered = true;
      await this.#fetch(attempt, path, Number(size) || 0, await this.#ask(`MDTM ${path}`));
    } catch (error) {
      if (attempt.ended) return;
      if (reused && !answered) attempt.end({ kind: "again", reason: "stale" });
      else if (error instanceof FTPError) this.#refused(attempt, error, answered, login[1] as string);
      else if (!greeted) await failToConnect(attempt, error);
      else if (attempt.body?.bytes) attempt.fail("truncated", `the transfer broke off${attempt.body.progress}`);
      else attempt.fail("bad_response", `the FTP session broke off: ${messageOf(error).slice(0, 200)}`);
    }
  }

  close(): void {
    this.#idle = false;
    this.#client.ftp.dataSocket?.destroy();
    this.#client.close();
  }

  /** Always to the control connection's address: the one in a PASV reply is often private, and could be anyone's. */
  async #openDataConnection(): Promise<FTPResponse> {
    const { ftp } = this.#client;
    try {
      if (!this.#lacksEpsv) return await enterPassiveModeIPv6(ftp);
    } catch (error) {
      if (error instanceof FTPError && error.code === BUSY) throw error;
      this.#lacksEpsv = true;
    }
    const reply = await ftp.request("PASV");
    const address = ftp.socket.remoteAddress;
    if (!address) throw new Error("the control connection is closed");
    await connectForPassiveTransfer(address, parsePasvResponse(reply.message).port, ftp);
    return reply;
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

  async #fetch(attempt: Attempt, path: string, total: number, stamp: string): Promise<void> {
    const { task } = attempt.order;
    const modified = Date.parse(stamp.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d).*|.*/s, "$1-$2-$3T$4:$5:$6Z"));
    const lastModified = Number.isNaN(modified) ? undefined : new Date(modified).toUTCString();
    attempt.reply = { lastModified };
    if (lastModified && task.previous?.lastModified === lastModified) {
      this.#idle = true;
      return attempt.end({ kind: "unchanged", lastModified });
    }
    const validator = lastModified && total > 0 ? lastModified : undefined;
    const found = task.resume && attempt.desk.scratch.findPartial(task.id);
    const fits = (part: Partial): boolean => part.validator === validator && part.total === total && part.bytes < total;
    const partial = found && fits(found) ? found : undefined;
    const body = Body.open(attempt, { total, exact: false, codings: [], partial, validator });
    if (!body) return;
    const sink = new Writable({
      write(chunk: Buffer, _, done) {
        if (attempt.phase === "waiting") attempt.enter("receiving");
        if (!attempt.ended) attempt.received(chunk.length);
        if (!attempt.ended) body.write(chunk);
        const held = attempt.free();
        if (held) held.then(() => done());
        else done();
      },
    });
    const isWhole = (): boolean => total > 0 && body.bytes === total && !attempt.ended;
    const transfer = this.#client.downloadTo(sink, path, partial?.bytes ?? 0);
    const confirmed = transfer.then(
      () => true,
      () => false,
    );
    // The sink is ended when the data ends, and also when the transfer fails.
    await finished(sink).catch(() => {});
    if (isWhole()) {
      attempt.enter("finishing");
      const timer = setTimeout(() => this.close(), CLOSING_REPLY);
      this.#idle = await confirmed;
      clearTimeout(timer);
    } else {
      await transfer;
      this.#idle = !attempt.ended;
    }
    if (!attempt.ended) body.end();
  }

  #refused(attempt: Attempt, { code, message }: FTPError, loggedIn: boolean, password: string): void {
    const { task } = attempt.order;
    if (this.#lastCommand === "REST" && code >= 500) {
      attempt.body = undefined;
      attempt.desk.scratch.removePartial(task.id);
      return attempt.end({ kind: "again", reason: "afresh" });
    }
    const status = code === 530 && FULL.test(message) ? BUSY : code;
    this.#idle = loggedIn && status >= 500;
    attempt.reply = { status };
    // The reply to a login may repeat it.
    const text = password ? message.replaceAll(password, "***") : message;
    const isWrongLogin = this.#lastCommand === "PASS" && status !== BUSY;
    attempt.fail("ftp_status", `the server answered ${isWrongLogin ? `${code} to the login` : text.slice(0, 200)}`);
  }
}
