/** TLS for every transport: its options, the check of the server's certificate, and its failures in words. */

import { constants, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import tls from "node:tls";
import QuickLRU from "quick-lru";
import { codeOf, messageOf } from "../../src/model/errors.js";
import { type Failed, failure } from "../../src/model/outcome.js";
import type { RequestOptions } from "../../src/model/request.js";
import { issuerUrlOf, trustedRoots } from "../../src/runtime/roots.js";

const TLS_CAUSES: [RegExp, string][] = [
  [/^CERT_HAS_EXPIRED$/, "the certificate has expired"],
  [/^CERT_NOT_YET_VALID$/, "the certificate is not valid yet"],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, "the certificate has the wrong name: it is for another host"],
  [
    /SELF_SIGNED|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/,
    "the certificate has an unknown issuer (see NODE_EXTRA_CA_CERTS)",
  ],
  [
    /^ERR_SSL_.*(UNSUPPORTED_PROTOCOL|PROTOCOL_VERSION|LEGACY|TOO_SMALL)/,
    "the server's TLS is too old to be safe (--insecure accepts it)",
  ],
  [/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/, "the server does not speak TLS on this port"],
];

/**
 * A handshake opens with a key of the first group. Left alone, Node 20 ends up with P-384, which takes three times the CPU
 * of X25519. From OpenSSL 3.5 the default is quick, and has a post-quantum group that this list lacks.
 */
const KEY_GROUPS = process.versions.openssl.startsWith("3.0.")
  ? "X25519:P-256:X448:P-521:P-384:ffdhe2048:ffdhe3072"
  : "auto";

const LONGEST_CHAIN = 10;

const OLD_TLS = {
  minVersion: "TLSv1",
  ciphers: `${tls.DEFAULT_CIPHERS}:@SECLEVEL=0`,
  secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT,
} as const;

export type Trust = Pick<RequestOptions, "insecure" | "intermediates">;

/** Building one for each connection is slow. */
const contexts = new QuickLRU<string, tls.SecureContext>({ maxSize: 16 });

function contextFor({ insecure, intermediates = "" }: Trust): tls.SecureContext {
  const key = insecure ? "insecure" : intermediates;
  const own = insecure ? OLD_TLS : intermediates && !contexts.has(key) && { ca: [...trustedRoots(), intermediates] };
  const context = contexts.get(key) ?? tls.createSecureContext({ ecdhCurve: KEY_GROUPS, ...own });
  contexts.set(key, context);
  return context;
}

/**
 * The handshake ends even with a certificate that does not verify, so that this can be looked at. Nothing may be sent before
 * `distrust` has been asked.
 */
export function tlsOptions(name: string, trust: Trust): tls.ConnectionOptions {
  return {
    secureContext: contextFor(trust),
    rejectUnauthorized: false,
    ...(!isIP(name) && { servername: name }),
    checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
  };
}

const { getPeerCertificate } = tls.TLSSocket.prototype;

/** For the check of the name, Node would describe the server's whole chain. That is a sixth of a handshake, and only the leaf counts. */
export function connectTls(options: tls.ConnectionOptions): tls.TLSSocket {
  return Object.assign(tls.connect(options), { getPeerCertificate: leafOf });
}

function leafOf(this: tls.TLSSocket): tls.PeerCertificate {
  return getPeerCertificate.call(this, false);
}

/** Why the server is not to be trusted, if it is not. The socket is closed then. */
export function distrust(socket: tls.TLSSocket, { insecure }: Trust): Failed | undefined {
  if (socket.authorized || insecure) return undefined;
  const code = String(socket.authorizationError);
  let top = /^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/.test(code)
    ? (getPeerCertificate.call(socket, true) as tls.DetailedPeerCertificate)
    : undefined;
  for (let depth = 0; top?.issuerCertificate && depth < LONGEST_CHAIN; depth++) top = top.issuerCertificate;
  socket.destroy();
  const issuerUrl = top?.raw && issuerUrlOf(new X509Certificate(top.raw));
  return { ...handshakeFailure({ code, reason: code }), ...(issuerUrl && { issuerUrl }) };
}

export function handshakeFailure(error: unknown): Failed {
  const code = codeOf(error);
  if (/^(ECONNRESET|EPIPE|ETIMEDOUT|HPE_|ERR_SOCKET_CLOSED)/.test(code)) {
    return failure("connect_failed", "the connection was closed before the TLS handshake ended", {
      unreached: "connect",
    });
  }
  const reason = (error as { reason?: string }).reason ?? messageOf(error);
  return failure("tls_failed", TLS_CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? `TLS failed: ${reason}`);
}
