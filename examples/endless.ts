/**
 * Feeds URLs from a source without end, in flat memory: `request()` waits while the run is behind, and the run waits
 * while this program is. It stops after COUNT results, or at Ctrl-C.
 *
 *   node dist/examples/endless.js 'https://tiles.example/{}.png' DIR COUNT [DELAY]
 */
import { download } from "politeget";

const [template = "", output, count, delay] = process.argv.slice(2);

function* urls(): Generator<string> {
  for (let number = 0; ; number++) yield template.replace("{}", String(number));
}

const stop = new AbortController();
process.once("SIGINT", () => stop.abort());
const run = download({ output, delay, signal: stop.signal });

async function feed(): Promise<void> {
  for (const url of urls()) await run.request(url);
}

async function read(): Promise<void> {
  let results = 0;
  for await (const { status, url, path } of run) {
    console.log(status, path ?? url);
    if (++results === Number(count)) return stop.abort();
  }
}

await Promise.all([feed(), read()]).catch((error: unknown) => {
  if (!stop.signal.aborted) throw error;
});
