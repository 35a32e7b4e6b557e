/** The order of the rows, in no memory: the shuffle is a permutation that is worked out a number at a time. */
import { createHash } from "node:crypto";

const ROUNDS = 8;

/** Each of the numbers from 1 to `last` once: in order without a seed, else mixed by a Feistel network. */
export function* ordered(last: number, seed: number | undefined): Generator<number> {
  if (seed === undefined) {
    for (let row = 1; row <= last; row++) yield row;
    return;
  }
  const side = Math.ceil(Math.sqrt(last));
  const digest = createHash("sha256").update(String(seed)).digest();
  const keys = Array.from({ length: ROUNDS }, (_, round) => digest.readUInt32LE(4 * round));
  for (let index = 0; index < side * side; index++) {
    let [left, right] = [Math.floor(index / side), index % side];
    for (const key of keys) [left, right] = [right, (left + mixed(right ^ key)) % side];
    if (left * side + right < last) yield left * side + right + 1;
  }
}

/** Every bit of the input changes about half the bits of the result. */
function mixed(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
