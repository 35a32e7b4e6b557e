/** `--metrics-file`: a run's progress as Prometheus text, for node_exporter's textfile collector. */
import { rename, writeFile } from "node:fs/promises";
import { parse } from "node:path";
import { Counter, Gauge, Registry } from "prom-client";
import { messageOf, UsageError } from "../model/errors.js";
import type { Progress } from "./progress.js";

const EVERY = 3000;

function metricsOf(progress: Progress, running: boolean, run: string): Promise<string> {
  const registry = new Registry();
  // The collector merges the files of a folder, and refuses a series that two of them have.
  registry.setDefaultLabels({ run });
  const registers = [registry];
  const gauge = (name: string, help: string, values: number | [Record<string, string>, number][]): void => {
    const labelNames = typeof values === "number" ? [] : Object.keys(values[0]?.[0] ?? {});
    const metric = new Gauge({ name: `politeget_${name}`, help, labelNames, registers });
    if (typeof values === "number") metric.set(values);
    else for (const [labels, value] of values) metric.set(labels, value);
  };
  const { counts, channels, limit, secondsLeft } = progress;
  gauge("running", "1 while the run goes on, 0 after it has ended.", Number(running));
  gauge("updated_timestamp_seconds", "When this file was written.", Date.now() / 1000);
  gauge(
    "rows",
    "Rows in the output folder, by status.",
    Object.entries(counts).map(([status, rows]) => [{ status }, rows]),
  );
  gauge("reading_lists", "1 while more rows may come.", Number(progress.reading));
  gauge(
    "requests",
    "Requests under way, by channel.",
    channels.map((requests, channel) => [{ channel: String(channel) }, requests]),
  );
  gauge("elapsed_seconds", "Time since the run began.", progress.seconds);
  if (secondsLeft !== null) gauge("remaining_seconds", "Time that the run is expected to need yet.", secondsLeft);
  gauge("limited_by", "What limits the run now.", [[{ cause: limit.kind, name: limit.name ?? "" }, 1]]);
  new Counter({ name: "politeget_received_bytes_total", help: "Bytes received in this run.", registers }).inc(
    progress.bytes,
  );
  return registry.metrics();
}

/** Returns the function that writes the file a last time. */
export async function keepMetrics(
  path: string,
  progress: () => Progress,
  warn: (text: string) => void,
): Promise<() => Promise<void>> {
  const write = async (running: boolean): Promise<void> => {
    // The collector must never see half a file.
    await writeFile(`${path}.${process.pid}.tmp`, await metricsOf(progress(), running, parse(path).name));
    await rename(`${path}.${process.pid}.tmp`, path);
  };
  const failure = (error: unknown): string => `--metrics-file ${path} cannot be written: ${messageOf(error)}`;
  let warned = false;
  let writing = write(true);
  await writing.catch((error: unknown) => {
    throw new UsageError(failure(error));
  });
  const again = (running: boolean): Promise<void> => {
    writing = writing
      .then(() => write(running))
      .catch((error: unknown) => {
        if (!warned) warn(failure(error));
        warned = true;
      });
    return writing;
  };
  const timer = setInterval(again, EVERY, true);
  return () => {
    clearInterval(timer);
    return again(false);
  };
}
