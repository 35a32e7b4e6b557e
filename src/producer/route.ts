import xxhash from "xxhash-wasm";

const { h64 } = await xxhash();

/** `xxh64(address) mod N`, with seed 0, over the address's canonical text. */
export function channelOf(address: string, channels: number): number {
  return Number(h64(address) % BigInt(channels));
}
