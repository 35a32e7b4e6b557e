/** The library. It prints nothing, sets no signal handlers and never exits the process. */

import type { Benchmark, BenchOptions } from "./commands/bench/results.js";
import type { JoinOptions } from "./commands/join.js";
import type { PlanOptions } from "./commands/plan/options.js";
import type { Plan } from "./commands/plan/plan.js";
import type { Repacking, RepackOptions } from "./commands/repack/options.js";
import type { ReportOptions } from "./commands/report/report.js";
import type { Verification, VerifyOptions } from "./commands/verify.js";
import { type DownloadOptions, Run } from "./run/run.js";

export type { JoinerStatus } from "./cluster/marker.js";
export type { Benchmark, BenchOptions, BenchProgress, Measurement } from "./commands/bench/results.js";
export type { JoinOptions } from "./commands/join.js";
export { encodeManifest, type ManifestFormat, type ManifestOptions, manifest } from "./commands/manifest/manifest.js";
export type { PlanOptions } from "./commands/plan/options.js";
export type { Plan } from "./commands/plan/plan.js";
export type { Repacking, RepackOptions } from "./commands/repack/options.js";
export type { ReportOptions } from "./commands/report/report.js";
export { type FolderStatus, type StatusOptions, status } from "./commands/status.js";
export type { Verification, VerifyOptions } from "./commands/verify.js";
export type { ErrorCount, HostCount } from "./frontier/queries/status.js";
export type { RowRequest } from "./lists/index.js";
export { type ErrorCode, HaltError, UsageError } from "./model/errors.js";
export type { FileHandler, HandledFile } from "./model/handler.js";
// Programs extend `Result`, which only an interface allows. So the union that narrows has another name here.
export type { Counts, OkResult, Result as RowResult, ResultFields as Result, Status } from "./model/result.js";
export type { Options } from "./options.js";
export type { RequestEvent, RunEvents } from "./run/events.js";
export type { Limit, Progress } from "./run/progress.js";
export type { DownloadOptions, Run } from "./run/run.js";
export type { Summary } from "./run/summary.js";
export type { HostOptions } from "./settings/hosts.js";

/** Starts a download. A mistake in the options rejects its `finished`. */
export function download(options: DownloadOptions = {}): Run {
  return new Run(options);
}

// What follows is loaded when it is first called, so that a download starts without it.

/** Hashes what an output folder holds. The rows of damaged or missing files become pending. */
export async function verify(output: string, options?: VerifyOptions): Promise<Verification> {
  return (await import("./commands/verify.js")).verify(output, options);
}

/** Writes an output folder's `ok` rows as new archives in another folder. */
export async function repack(folder: string, options: RepackOptions): Promise<Repacking> {
  return (await import("./commands/repack/repack.js")).repack(folder, options);
}

/** One self-contained HTML page about an output folder's runs. */
export async function report(output: string, options?: ReportOptions): Promise<string> {
  return (await import("./commands/report/report.js")).report(output, options);
}

/** Predicts a run: it reads the lists and resolves their hosts, and fetches nothing. */
export async function plan(options: PlanOptions): Promise<Plan> {
  return (await import("./commands/plan/plan.js")).plan(options);
}

/** Tries settings against a simulated web on this machine, and recommends one. */
export async function bench(options?: BenchOptions): Promise<Benchmark> {
  return (await import("./commands/bench/bench.js")).bench(options);
}

/** Serves channels for a download with the same `redis` on another machine. It settles when that has finished. */
export async function join(options: JoinOptions): Promise<void> {
  return (await import("./commands/join.js")).join(options);
}
