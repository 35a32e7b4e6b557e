/** The library. It prints nothing, sets no signal handlers and never exits the process. */
import { type DownloadOptions, Run } from "./run/run.js";

export { type ErrorCode, HaltError, UsageError } from "./errors.js";
export type { ErrorCount, HostCount } from "./frontier/overview.js";
export type { Counts } from "./frontier/results.js";
export type { RowRequest } from "./lists/index.js";
export type { Options } from "./options.js";
export type { FileHandler, HandledFile } from "./output/handler.js";
export { type ManifestOptions, manifest } from "./output/manifest.js";
export type { Result, Status } from "./output/result.js";
export { type FolderStatus, status } from "./output/status.js";
export type { RequestEvent, RunEvents } from "./run/events.js";
export type { Limit, Progress } from "./run/gauges.js";
export type { DownloadOptions, Run } from "./run/run.js";
export type { Summary } from "./run/summary.js";

/** Starts a download. A mistake in the options rejects its `finished`. */
export function download(options: DownloadOptions = {}): Run {
  return new Run(options);
}
