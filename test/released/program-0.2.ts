// Uses the types of version 0.2 as programs do: it builds values of them, and reads what the library returns.
import type * as P from "politeget";
import { download, manifest, plan, repack, status, verify } from "politeget";

export const options: P.DownloadOptions = {
  lists: ["urls.csv"],
  layout: "tar",
  urlColumn: ["a", 2],
  nameColumn: "name",
  checksumColumn: 3,
  delay: "1s",
  split: "off",
  resize: "keep-ratio",
  hosts: { "*.cdn.example": { delay: 0.05, perIp: 2, header: "A: b", insecure: true, skip: false } },
};

export const result: P.Result = {
  row: 1,
  url: "",
  status: "failed",
  error: "timeout",
  message: null,
  http_status: null,
  content_type: null,
  final_url: null,
  ip: null,
  etag: null,
  last_modified: null,
  fetched_at: null,
  path: null,
  bytes: null,
  sha256: null,
  member: null,
  attempts: null,
  worker: null,
  meta: null,
};

export const handler: P.FileHandler = async ({ file, url, contentType, meta }) => ({
  meta: { ...meta, file, url, contentType },
});

export async function use(): Promise<unknown[]> {
  const run: P.Run = download(options).on("done", ({ worker, url, outcome }) => worker + url + outcome);
  await run.request({ url: "", name: "", checksum: "", id: 1, caption: "", mirrors: [], headers: {}, meta: {} });
  const paths: string[] = [];
  for await (const row of run) if (row.status === "ok") paths.push(row.path);
  for await (const row of manifest("out", { status: ["ok"] })) paths.push(row.url);
  const summary: P.Summary = await run.finished;
  const progress: P.Progress = run.progress();
  const found: P.FolderStatus = await status("out", { host: "a.example" });
  const planned: P.Plan = await plan({ lists: [], latency: "1s", fileSize: "1M", connectionSpeed: "1M" });
  const checked: P.Verification = await verify("out", { threads: 1, onFault: ({ row, fault }) => row + fault });
  const packed: P.Repacking = await repack("out", { output: "new", shuffle: true, seed: 1, unique: true });
  return [paths, summary.counts.ok, progress.limit.kind, found.errors, planned.seconds, checked.files, packed.samples];
}
