/** `--sample`. A row's hash decides, so a larger sample holds every smaller one, on any machine. */
import xxhash from "xxhash-wasm";
import type { Row } from "../model/row.js";

const { h32 } = await xxhash();

export function sampled(rows: Row[], percent: number | undefined): Row[] {
  return percent === undefined ? rows : rows.filter(({ key, url }) => h32(key ?? url) < (percent / 100) * 2 ** 32);
}
