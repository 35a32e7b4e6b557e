/** Everything that passes between the frontier's thread and the main thread. */

import type { Forecast } from "../admission/forecast.js";
import type { RowRequest } from "../lists/entries.js";
import type { Source } from "../lists/sources.js";
import type { PlainError } from "../model/errors.js";
import type { OwnFetch } from "../model/fetch.js";
import type { FinalOutcome } from "../model/outcome.js";
import type { FolderChanges, Totals } from "../model/result.js";
import type { LiveRules } from "../settings/hosts.js";
import type { Remembered, Settings } from "../settings/settings.js";
import type { WriterEvent, WriterOrder } from "../store/writers.js";
import type { FlatNews, FlatSupply } from "./forms.js";

export interface FrontierStart {
  settings: Settings;
  remember: Remembered;
  sources: Source[];
  /** It has no lists of its own, and finishes those of earlier runs. */
  goingOn: boolean;
  /** It takes rows until it is told `end`. */
  open: boolean;
  /** For a plan: lists are fetched and read, and their rows only queued. */
  listsOnly: boolean;
}

export type ToFrontier =
  | { kind: "news"; news: FlatNews }
  | { kind: "writer"; event: WriterEvent }
  | { kind: "requests"; requests: (string | RowRequest)[] }
  | { kind: "rules"; rules: LiveRules }
  | { kind: "fetch"; fetch: OwnFetch }
  | { kind: "end" }
  /** Nothing is handed out while the reader of results is far behind. */
  | { kind: "hold"; hold: boolean }
  /** No more results will come: the run is to finish with those that it has. */
  | { kind: "finish" }
  | { kind: "stop" };

export type FromFrontier =
  /** `lastResult` is the sequence number of the last result that is on disk. */
  | { kind: "opened"; totals: Totals; lastResult: number }
  | { kind: "saved"; totals: Totals; lastResult: number; held: number }
  | { kind: "supply"; supply: FlatSupply }
  | { kind: "order"; writer: string; order: WriterOrder }
  | { kind: "fetched"; url: string; outcome: FinalOutcome }
  | { kind: "firstHost"; host: string }
  | { kind: "taken"; requests: number }
  | { kind: "forecast"; forecast: Forecast }
  | { kind: "changes"; changes: FolderChanges }
  | { kind: "note" | "warning"; text: string }
  /** A sitemap of an index could not be read. */
  | { kind: "unreadSitemap" }
  /** What is stored is sealed and uploaded. Unless `isEarly`, the lists are read and every row has its result. */
  | { kind: "finished"; isEarly: boolean }
  | { kind: "closed" }
  | { kind: "failed"; error: PlainError };
