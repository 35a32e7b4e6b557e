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
    extensions: [extension].flat(),
  });
  return { subject, keys, pem: certificate.toString("pem") };
}

const isAuthority = new x509.BasicConstraintsExtension(true, undefined, true);
const trusted = await issue("Trusted test authority", isAuthority);
const stranger = await issue("Another test authority", isAuthority);

/** The text for NODE_EXTRA_CA_CERTS. */
export const AUTHORITY = trusted.pem;

const pointsTo = (url) => new x509.AuthorityInfoAccessExtension({ caIssuers: url });
const namesOf = (name) => new x509.SubjectAlternativeNameExtension([{ type: isIP(name) ? "ip" : "dns", value: name }]);
const keyOf = ({ keys }) => KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" });

/** An issuer for `leafOf`. `kind` is "good", "self-signed", "expired", "no CA" or "of a stranger". `above` is its own issuer and that one's URL. */
export function intermediate(kind, above) {
  const extensions = [kind === "no CA" ? new x509.BasicConstraintsExtension(false) : isAuthority];
  const issuer = kind === "self-signed" ? undefined : kind === "of a stranger" ? stranger : (above?.issuer ?? trusted);
  return issue(
    `${above ? "Lower" : "Middle"} ${kind}`,
    above ? [...extensions, pointsTo(above.url)] : extensions,
    issuer,
    kind === "expired" ? -2 : 2,
  );
}

/** `key` and `cert` for a server that leaves its issuer out, and says where that is. */
export async function leafOf(host, issuer, url) {
  const leaf = await issue(host, [namesOf(host), pointsTo(url)], issuer);
  return { key: keyOf(leaf), cert: leaf.pem };
}

/** `key` and `cert` for a server. `kind` is true for a good one, or "expired", "wrong name" or "unknown issuer". */
export async function certificateFor(host, kind = true) {
  const name = kind === "wrong name" ? "somewhere-else.test" : host;
  const issuer = kind === "unknown issuer" ? stranger : trusted;
  const leaf = await issue(name, namesOf(name), issuer, kind === "expired" ? -2 : 2);
  return { key: keyOf(leaf), cert: leaf.pem };
}
