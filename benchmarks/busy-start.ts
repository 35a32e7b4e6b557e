/** Time over the polite limit when a thousand small hosts could start at once, and one large host sets the finish. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sitesOf, urlsOf } from "../src/commands/bench/sites.js";
import { runTrial } from "../src/commands/bench/trial.js";
import { startWeb } from "../src/commands/bench/web.js";
import { showCount } from "../src/runtime/units.js";
import { writeCertificate } from "./nginx.js";
import { scaled, scratchFolder } from "./programs.js";

const [DELAY, CAP, LATENCY] = [100, 4, 30];
const HANDLER = fileURLToPath(new URL("./busy-handler.js", import.meta.url));

/** As at the start of a real image list: one host has a twentieth of the rows, and half the rows are a host's only one. */
function hostSizes(rows: number): number[] {
  const largest = scaled(rows, 0.05);
  const sizes = [largest];
  for (let left = rows - largest; left > 0; left -= sizes.at(-1) as number)
    sizes.push(Math.max(Math.floor((largest * 0.62) / (sizes.length + 1) ** 0.65), 1));
  return sizes;
}

export async function busyStart(withHandler: boolean, scale: number): Promise<string[]> {
  const sites = sitesOf(hostSizes(scaled(2000, scale)), { latency: LATENCY, slow: 1, dead: 0 });
  const folder = scratchFolder(0);
  writeCertificate(folder);
  const pem = (name: string): string => readFileSync(join(folder, `${name}.pem`), "utf8");
  const web = await startWeb({ sites, fileSize: 8192, tls: { key: pem("key"), cert: pem("cert") } });
  try {
    const urls = urlsOf(sites, web.port, "shuffled").map((url) => url.replace("http:", "https:"));
    const options = { delay: `${DELAY}ms`, perIp: CAP, insecure: true, dnsServer: web.dnsServer };
    const { counts } = await runTrial(urls, withHandler ? { ...options, handler: HANDLER } : options);
    if (counts.ok !== urls.length) throw new Error(`${counts.ok} of ${urls.length} rows are ok`);
    const delays = sites.map(() => DELAY);
    const { span, broken } = await web.look(delays, CAP);
    return [
      `${showCount(urls.length)} URLs on ${showCount(sites.length)} hosts over HTTPS, delay ${DELAY} ms, latency ${LATENCY} ms`,
      `${(span / 1000).toFixed(2)} s, ${(span / web.limit(delays, CAP)).toFixed(3)} of the polite limit; promises broken: ${broken}`,
    ];
  } finally {
    await web.close();
  }
}
