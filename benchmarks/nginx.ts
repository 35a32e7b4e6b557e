/**
 * An nginx on loopback addresses. `/NAME/anything` is the file NAME, and `/missing/anything` a 404.
 * `/moved/PATH` redirects to `/PATH`, and `/secure/PATH` to the same over HTTPS.
 */
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, Program, scratchFolder } from "./programs.js";

export const addressOf = (server: number): string => `127.3.${Math.floor(server / 250)}.${1 + (server % 250)}`;

const SCHEMES: (keyof Nginx["ports"])[] = ["http", "https"];

export interface Nginx {
  ports: { http: number; https: number };
  stop(): Promise<unknown>;
}

/** Writes key.pem and cert.pem, which nobody has signed. */
export function writeCertificate(folder: string): void {
  const words =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=bench -keyout key.pem -out cert.pem";
  execFileSync("openssl", words.split(" "), { cwd: folder, stdio: "ignore" });
}

export async function startNginx(
  servers: number,
  files: Record<string, Buffer>,
  directives = "",
  schemes = SCHEMES,
): Promise<Nginx> {
  const folder = scratchFolder(1 << 30);
  const ports = { http: await freePort(), https: await freePort() };
  chmodSync(folder, 0o755);
  mkdirSync(join(folder, "files"));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, "files", name), bytes);
  writeCertificate(folder);
  const listens = schemes.flatMap((scheme) =>
    Array.from(
      { length: servers },
      (_, server) => `listen ${addressOf(server)}:${ports[scheme]} ${scheme === "https" ? "ssl" : ""};`,
    ),
  );
  const temporaries = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder}/tmp;`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; pid ${folder}/pid; error_log stderr; worker_processes 1; worker_rlimit_nofile 16384;
    events { worker_connections 16000; }
    http {
      ${directives.includes("access_log") ? "" : "access_log off;"} ${directives}
      sendfile on; keepalive_requests 1000000; open_file_cache max=16; ${temporaries.join(" ")}
      ssl_certificate ${folder}/cert.pem; ssl_certificate_key ${folder}/key.pem; ssl_protocols TLSv1.2 TLSv1.3;
      server {
        ${listens.join("\n")}
        location ~ ^/moved(/.*) { return 302 $1; }
        location ~ ^/secure(/.*) { return 301 https://$host:${ports.https}$1; }
        location ^~ /missing/ { return 404; }
        location ~ ^/([a-z]+)/ { alias ${folder}/files/$1; }
      }
    }`,
  );
  const nginx = new Program(["nginx", "-e", "stderr", "-c", join(folder, "nginx.conf")]);
  await nginx.until(() => existsSync(join(folder, "pid")));
  return { ports, stop: () => nginx.stop() };
}
