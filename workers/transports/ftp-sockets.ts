/** The sockets of one FTP session. All lead to the pinned address, directly or through a SOCKS proxy. */

import { once } from "node:events";
import { connect, Socket } from "node:net";
import { setImmediate } from "node:timers/promises";
import tls from "node:tls";
import type { FTPContext } from "basic-ftp";
import type { Outcome } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";
import { bareHostOf } from "../../src/model/urls.js";
import { connectFailure, noteReached } from "./connect-errors.js";
import { socksTunnel } from "./socks.js";
import { distrust, handshakeFailure, tlsOptions } from "./tls.js";

/** A connection could not be made, or is not to be trusted. */
export class NoConnection extends Error {
  constructor(readonly outcome: Outcome) {
    super("no connection");
  }
}

export class FtpSockets {
  readonly #ftp: FTPContext;
  readonly #request: Request;
  readonly #url: URL;
  /** The newest socket, which the FTP client may not have yet. */
  #newest: Socket | undefined;
  /** A data connection that waits for its handshake. */
  #unsecured: Socket | undefined;

  constructor(ftp: FTPContext, first: Request) {
    this.#ftp = ftp;
    this.#request = first;
    this.#url = new URL(first.url);
  }

  /** The caller must await the greeting at once. */
  async openControl(): Promise<void> {
    const isImplicit = this.#url.protocol === "ftps:";
    const socket = await this.#connect(Number(this.#url.port) || (isImplicit ? 990 : 21));
    this.#ftp.socket = isImplicit ? await this.#trusted(socket) : socket;
  }

  /** After the server has agreed to `AUTH TLS`. */
  async secureControl(): Promise<void> {
    this.#ftp.socket = await this.#trusted(this.#ftp.socket);
  }

  async openData(port: number): Promise<void> {
    const socket = await this.#connect(port);
    if (this.#ftp.hasTLS) {
      this.#unsecured = socket;
      // The client sends no RETR without a data socket, and must never read the plain one.
      this.#ftp.dataSocket = new Socket();
      return;
    }
    // A tunnel is about to flow, and would lose the bytes that overtake the reply to RETR.
    if (this.#request.options.proxy) await setImmediate().then(() => socket.pause());
    this.#ftp.dataSocket = socket;
  }

  /**
   * Once the server has announced the transfer: some hang up on an earlier handshake. Nothing is ever written to the
   * socket, and `distrusted` is called before a byte is read from it.
   */
  secureData(distrusted: (outcome: Outcome) => void): void {
    const [ftp, socket] = [this.#ftp, this.#unsecured];
    if (!socket) return;
    this.#unsecured = undefined;
    // Servers ask for the control connection's session, as proof that this is the same client.
    const secure = this.#startTls(socket, ftp.tlsSessionStore ?? (ftp.socket as tls.TLSSocket).getSession());
    ftp.dataSocket = secure.once("secureConnect", () => {
      const outcome = distrust(secure, this.#request.options);
      if (outcome) return distrusted(outcome);
      secure.on("session", (session) => {
        ftp.tlsSessionStore = session;
      });
    });
  }

  dropUnsecuredData(): void {
    this.#unsecured?.destroy();
    this.#unsecured = undefined;
  }

  close(): void {
    const { socket, dataSocket } = this.#ftp;
    dataSocket?.destroy();
    if (this.#newest !== socket) this.#newest?.destroy();
  }

  async #connect(port: number): Promise<Socket> {
    const { address, options } = this.#request;
    const proxy = options.proxy ? new URL(options.proxy) : undefined;
    const socket = proxy ? connect(Number(proxy.port), bareHostOf(proxy)) : connect(port, address);
    await this.#established(socket, "connect", (error) => connectFailure(this.#request, error));
    if (!proxy) noteReached(address);
    const refusal = proxy && (await socksTunnel(socket, proxy, address, port));
    if (refusal) throw new NoConnection(refusal);
    return socket;
  }

  async #trusted(socket: Socket): Promise<tls.TLSSocket> {
    const secure = this.#startTls(socket);
    await this.#established(secure, "secureConnect", handshakeFailure);
    const outcome = distrust(secure, this.#request.options);
    if (outcome) throw new NoConnection(outcome);
    return secure;
  }

  #startTls(socket: Socket, session?: Buffer): tls.TLSSocket {
    return tls.connect({
      socket,
      ...tlsOptions(bareHostOf(this.#url), this.#request.options),
      ...(session && { session }),
    });
  }

  async #established(
    socket: Socket,
    event: string,
    explain: (error: unknown) => Outcome | Promise<Outcome>,
  ): Promise<void> {
    this.#newest = socket.on("error", () => {});
    try {
      await once(socket, event);
    } catch (error) {
      throw new NoConnection(await explain(error));
    }
  }
}
