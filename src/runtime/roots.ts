import { existsSync, readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";

/** What Node trusts, as PEM. Its own list lacks `NODE_EXTRA_CA_CERTS`. */
export function trustedRoots(): string[] {
  const path = process.env.NODE_EXTRA_CA_CERTS;
  const extra = path && existsSync(path) ? readFileSync(path, "latin1") : "";
  return [...rootCertificates, ...(extra.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [])];
}

/** Where a certificate says that its issuer's is. A stranger wrote it, so it keeps no login. */
export function issuerUrlOf({ infoAccess }: { infoAccess: string | undefined }): string | undefined {
  const url = URL.parse(/^CA Issuers - URI:(https?:\S{1,2000})$/m.exec(infoAccess ?? "")?.[1] ?? "");
  return url ? url.origin + url.pathname + url.search : undefined;
}
