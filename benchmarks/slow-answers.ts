/** What it costs when bodies are large and slow enough to be made resumable, which loopback otherwise hides. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sitesOf, urlsOf } from "../src/commands/bench/sites.js";
import { startWeb } from "../src/commands/bench/web.js";
import { showCount, showTable } from "../src/runtime/units.js";
import { MAIN, scaled, scratchFolder } from "./programs.js";
import { TIMED_HEADS, type Timed, timeAndCheck, timedCells } from "./timed.js";

const [HOSTS, FILE_SIZE, PAUSE] = [500, 64 * 1024, 300];

export async function slowAnswers(scale: number): Promise<string[]> {
  const each = scaled(60, scale);
  const urls = HOSTS * each;
  const folder = scratchFolder(urls * FILE_SIZE * 1.5);
  const sites = sitesOf(Array<number>(HOSTS).fill(each), { latency: 0, slow: 1, dead: 0 });
  const time = async (pause: number): Promise<Timed> => {
    const web = await startWeb({ sites, fileSize: FILE_SIZE, pause });
    try {
      writeFileSync(join(folder, "list"), urlsOf(sites, web.port, "shuffled").join("\n"));
      const command = [
        process.execPath,
        MAIN,
        "../list",
        "-o",
        ".",
        "-q",
        "--delay",
        "0",
        "--dns-server",
        web.dnsServer,
      ];
      // With many more open at once, the quick answers would wait for the CPU long enough to count as slow.
      if (pause === 0) command.push("--lanes", "4");
      return await timeAndCheck(command, join(folder, "out"), Buffer.alloc(FILE_SIZE, "polite"), urls, {
        byThread: true,
      });
    } finally {
      await web.close();
    }
  };
  const [quick, slow] = [await time(0), await time(PAUSE)];
  return [
    ...showTable([
      [`${showCount(urls)} x 64 KB, ${HOSTS} hosts`, ...TIMED_HEADS],
      ["quick", ...timedCells(quick, urls)],
      [`${PAUSE} ms in mid-body`, ...timedCells(slow, urls)],
    ]),
    `CPU time of slow answers over quick ones: ${(slow.cpuSeconds / quick.cpuSeconds).toFixed(2)}`,
  ];
}
