/** One FTP session, in passive mode. It is reused for the next file, and counts as one connection. */
import { Writable } from "node:stream";
import { Client, FTPError } from "basic-ftp";
import { messageOf } from "../src/errors.js";
import { decodeBytes } from "../src/urls.js";
import type { Attempt, Connection } from "./attempt.js";
import { Body } from "./store/body.js";
import type { Partial } from "./store/scratch.js";
import { failToConnect, reached } from "./unreachable.js";

/** The control connection is read and written as latin1, so that a path's bytes pass unchanged. */
const bytesOf = (text: string): string => decodeBytes(text).toString("latin1");

export class FtpConnection implements Connection {
  /** The attempt has its own deadlines. */
  readonly #client = new Client(0);
  #idle = false;
  #attempt: Attempt | undefined;
  #lastCommand = "";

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
      if (reused && !answered) attempt.end({ kind: "again", excuse: "stale" });
      else if (error instanceof FTPError) this.#refused(attempt, error, answered);
      else if (!greeted) await failToConnect(attempt, error);
      else if (attempt.body?.bytes) attempt.fail("truncated", `the transfer broke off${attempt.body.progress}`);
      else attempt.fail("bad_response", `the FTP session broke off: ${messageOf(error).slice(0, 200)}`);
    }
  }

  close(): void {
    this.#idle = false;
    this.#client.close();
  }

  /** The value of a 213 reply; empty where the server does not know the command or the file. */
  async #ask(command: string): Promise<string> {
    try {
      return (await this.#client.send(command)).message.slice(4).trim();
    } catch (error) {
      if (error instanceof FTPError && error.code !== 421) return "";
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
    await this.#client.downloadTo(sink, path, partial?.bytes ?? 0);
    if (attempt.ended) return;
    this.#idle = true;
    body.end();
  }

  #refused(attempt: Attempt, { code, message }: FTPError, loggedIn: boolean): void {
    const { task } = attempt.order;
    if (this.#lastCommand === "REST" && code >= 500) {
      attempt.body = undefined;
      attempt.desk.scratch.removePartial(task.id);
      return attempt.end({ kind: "again", excuse: "afresh" });
    }
    this.#idle = loggedIn && code >= 500;
    attempt.reply = { status: code };
    // The reply to a login may repeat it.
    attempt.fail(
      "ftp_status",
      `the server answered ${this.#lastCommand === "PASS" ? `${code} to the login` : message.slice(0, 200)}`,
    );
  }
}
