/** Gives each fetch a path of its own. Where a file's or folder's name is taken, the later one gets a short hash. */
import { folded, marked, shortHash } from "../output/names.js";
import { type Claims, hashOf } from "./claims.js";

/** The owner of a claim that is a folder. */
const FOLDER = 0;

const KNOWN_FOLDERS = 20_000;

/** A path that a fetch would like, and the hash of its claim. */
export interface Wish {
  path: string;
  hash: number;
}

const claimOf = (path: string): number => hashOf(folded(path));
const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

export class Paths {
  readonly #claims: Claims;
  /** The name that each wanted folder has got. */
  readonly #folders = new Map<string, string>();

  constructor(claims: Claims) {
    this.#claims = claims;
  }

  /** Adds to `likely` the claims that `claim` will ask about. */
  wish(path: string, likely: number[] = []): Wish {
    for (let folder = folderOf(path); folder && !this.#folders.has(folder); folder = folderOf(folder)) {
      likely.push(claimOf(folder));
    }
    const hash = claimOf(path);
    likely.push(hash);
    return { path, hash };
  }

  /** The path to try after `turn` others were taken. It depends on the fetch alone, and so is the same in every run. */
  alternative(path: string, identity: string, turn: number): string {
    return marked(path, -1, shortHash(`${turn} ${identity}`));
  }

  /** Claims a path for `row`, unless it comes upon the row that `isOurs`, which is then the owner. */
  claim(
    wish: Wish,
    row: number,
    identity: string,
    isOurs: (owner: number) => boolean,
  ): { path: string; owner: number } {
    const wanted = folderOf(wish.path);
    const folder = wanted && this.#folder(wanted);
    const first = folder === wanted ? wish.path : folder + wish.path.slice(wanted.length);
    for (let turn = 0; ; turn++) {
      const path = turn === 0 ? first : this.alternative(first, identity, turn);
      const hash = path === wish.path ? wish.hash : claimOf(path);
      const owner = this.#claims.ownerOf(hash);
      if (owner === undefined) this.#claims.add(hash, row);
      if (owner === undefined || (owner !== FOLDER && isOurs(owner))) return { path, owner: owner ?? row };
    }
  }

  #folder(wanted: string): string {
    const known = this.#folders.get(wanted);
    if (known) return known;
    const parent = folderOf(wanted);
    let path = parent ? this.#folder(parent) + wanted.slice(parent.length) : wanted;
    for (; ; path = marked(path, -1, shortHash(path))) {
      const hash = claimOf(path);
      const owner = this.#claims.ownerOf(hash);
      if (owner === undefined) this.#claims.add(hash, FOLDER);
      if (!owner) break;
    }
    if (this.#folders.size >= KNOWN_FOLDERS) this.#folders.clear();
    // A copy, since a slice would keep its whole URL alive.
    const kept = Buffer.from(wanted).toString();
    this.#folders.set(kept, path === wanted ? kept : path);
    return path;
  }
}
