// Certificates, made afresh in each test process so that none is stored and none runs out.
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;

x509.cryptoProvider.set(webcrypto);

async function issue(name, extension, issuer, daysLeft = 2) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const subject = `CN=${name}`;
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    notBefore: new Date(Date.now() - 9 * DAY),
    notAfter: new Date(Date.now() + daysLeft * DAY),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    extensions: [extension],
  });
  return { subject, keys, pem: certificate.toString("pem") };
}

const isAuthority = new x509.BasicConstraintsExtension(true, undefined, true);
const trusted = await issue("Trusted test authority", isAuthority);
const stranger = await issue("Another test authority", isAuthority);

/** The text for NODE_EXTRA_CA_CERTS. */
export const AUTHORITY = trusted.pem;

/** `key` and `cert` for a server. `kind` is true for a good one, or "expired", "wrong name" or "unknown issuer". */
export async function certificateFor(host, kind = true) {
  const name = kind === "wrong name" ? "somewhere-else.test" : host;
  const names = new x509.SubjectAlternativeNameExtension([{ type: isIP(name) ? "ip" : "dns", value: name }]);
  const issuer = kind === "unknown issuer" ? stranger : trusted;
  const { keys, pem } = await issue(name, names, issuer, kind === "expired" ? -2 : 2);
  return { key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }), cert: pem };
}
