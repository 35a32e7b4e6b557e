/** `npm start`: with arguments it is the command line, and without them a demonstration on a simulated web. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sitesOf, skewedSizes, urlsOf } from "../src/commands/bench/sites.js";
import { startWeb } from "../src/commands/bench/web.js";
import { download } from "../src/index.js";
import { plural, showTable } from "../src/runtime/units.js";

const DELAY = 250;
const CAP = 4;

async function demonstrate(oneAddress: boolean): Promise<boolean> {
  const sites = sitesOf(skewedSizes(120, 21, 0.7), { latency: 40, slow: 3, dead: 0 });
  const web = await startWeb({ sites, fileSize: 20_000, oneAddress });
  const folder = mkdtempSync(join(tmpdir(), "politeget-"));
  try {
    const urls = urlsOf(sites, web.port, "largest last");
    const list = join(folder, "sample.txt");
    writeFileSync(list, urls.join("\n"));
    process.env.no_proxy = "*";
    console.log(
      `Downloading ${urls.length} URLs from ${sites.length} simulated hosts at ${plural(new Set(web.addresses).size, "loopback address", "loopback addresses")}...\n`,
    );
    const options = {
      lists: [list],
      output: join(folder, "out"),
      delay: `${DELAY}ms`,
      perIp: CAP,
      dnsServer: web.dnsServer,
    };
    const { counts, success } = await download(options).finished;

    const delays = sites.map(() => DELAY);
    const seen = await web.look(delays, CAP);
    const seconds = (time: number): string => `${(time / 1000).toFixed(2)} s`;
    const rows = [
      ["", "the servers saw", "promised"],
      ["most requests at once to one address", String(seen.peak), `at most ${CAP}`],
      ["least gap between requests to one host", `${Math.floor(seen.leastGap ?? 0)} ms`, `at least ${DELAY} ms`],
      ["time from first request to last answer", seconds(seen.span), `polite limit ${seconds(web.limit(delays, CAP))}`],
    ];
    console.log(showTable(rows, [0, 2]).join("\n"));
    console.log(
      `\n${counts.ok} files arrived and ${counts.failed} failed. A pause after every download would take ${seconds(urls.length * DELAY)}.`,
    );
    console.log("For a list of your own: npm start -- LIST -o DIR");
    return success && seen.broken === 0;
  } finally {
    await web.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

if (process.argv.length > 2) {
  // npm runs scripts in the package's folder, and the user's paths are relative to their own.
  process.chdir(process.env.INIT_CWD ?? ".");
  await import("../src/cli/main.js");
} else process.exitCode = (await demonstrate(process.env.POLITEGET_DEMO_ADDRESSES === "1")) ? 0 : 1;
