/**
 * On a machine with much memory, V8 lets each thread's heap grow to several times what is alive, which here is little.
 * These flags halve the memory of a busy run. They also void Node's cache of its own compiled code, so threads start a
 * little later, and a run of a short list goes without. The library leaves its caller's process alone.
 */
import { setFlagsFromString } from "node:v8";

const FLAGS = [
  "--heap-growing-percent=30",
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
