/** What a plan rests on, for a person to read. */
import { plural, showBytes, showSeconds } from "../../runtime/units.js";
import { PICTURE, USUAL_FILE_SIZE } from "./cpu.js";
import type { Setup } from "./prediction.js";

export function assumptionsInWords(setup: Setup): string[] {
  const { latency, fileSize, bandwidth, connectionSpeed, cores, threads, cpu, layout } = setup;
  const speed = (rate: number | undefined): string => (rate ? `${showBytes(rate)} a second` : "any speed");
  const time = (milliseconds: number): string => showSeconds(milliseconds / 1000);
  const uncounted = (["handler", "upload"] as const).filter((name) => setup[name]);
  return [
    `Each answer takes ${time(latency)} (--latency). None fails or redirects.`,
    fileSize === undefined
      ? `Files have ${showBytes(USUAL_FILE_SIZE)}, and take no time on the link. Give --file-size to count that time.`
      : `Files have ${showBytes(fileSize)} (--file-size). The link allows ${speed(bandwidth)} (--bandwidth), and one connection ${speed(connectionSpeed)} (--connection-speed).`,
    `The run has ${plural(cores, "core")} to itself (--cores), and ${plural(threads, "thread")}. A row costs ${time(cpu.row)} of CPU with --layout ${layout}, and a host one connection.`,
    setup.limitRate && fileSize && `The run is held to ${speed(setup.limitRate)} (--limit-rate).`,
    setup.robots && "No robots.txt forbids a row or has a Crawl-delay.",
    setup.images &&
      `Of that, --resize takes ${time(cpu.resize)}, measured on this machine with a JPEG of ${PICTURE.width} x ${PICTURE.height}. Larger pictures cost more.`,
    uncounted.length > 0 && `The time for --${uncounted.join(" and --")} is not counted.`,
    '"At best" means that every server has room for the pace that the run needs. Real ones often have less.',
  ].filter((sentence) => typeof sentence === "string");
}
