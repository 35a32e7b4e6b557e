/**
 * On a machine with much memory, V8 lets each thread's heap grow to several times what is alive, which here is little.
 * These keep a long run near 250 MB in place of 550. The library leaves its caller's process alone.
 */
import { setFlagsFromString } from "node:v8";

const FLAGS = [
  "--heap-growing-percent=50",
  // The main thread's young generation exists already, so its size can only be kept from growing.
  "--semi-space-growth-factor=1",
  "--min-semi-space-size=4",
  "--max-semi-space-size=4",
  // Waking helper threads costs more than so small a collection.
  "--no-parallel-scavenge",
];

export function keepHeapsSmall(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
