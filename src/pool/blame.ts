import { again, type Outcome } from "../model/outcome.js";
import type { Request } from "../model/request.js";

/** What a thread's death costs a request that was on it. `handling` are the requests whose handler was running. */
export function blame({ id }: Request, handling: number[], cause: string): Outcome {
  if (handling.length === 0)
    return { kind: "failed", error: "worker_crashed", message: `the worker's thread died: ${cause}` };
  if (!handling.includes(id)) return again("lost");
  if (handling.length > 1) return again("handling");
  return { kind: "failed", error: "handler_failed", message: `the handler took its thread down: ${cause}` };
}
