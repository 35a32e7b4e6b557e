/** Gives each fetch a path of its own. Where a file's or folder's name is taken, the later one gets a short hash. */
import { folded, marked, shortHash } from "../../naming/names.js";
import { type Claims, hashOf } from "./claims.js";

/** The owner of a claim that is a folder. Its parents are then folders too. */
const FOLDER = 0;

/** Slots for the claims of folders, each in the one that its hash names. */
const KNOWN_FOLDERS = 2 ** 18;

/** A path that a fetch would like, with the hashes of its claim and its folder's. That is 0 if it has no folder. */
export interface WantedPath {
  path: string;
  hash: number;
  folderHash: number;
}

/** A path that a fetch may get, and the row that has claimed it. */
export interface Slot {
  path: string;
  hash: number;
  owner: number | undefined;
}

const claimOf = (path: string): number => hashOf(folded(path));
const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

export function wantedPath(path: string): WantedPath {
  const key = folded(path);
  const folder = folderOf(key);
  return { path, hash: hashOf(key), folderHash: folder ? hashOf(folder) : 0 };
}

export class Paths {
  readonly #claims: Claims;
  readonly #folders = new Float64Array(KNOWN_FOLDERS);

  constructor(claims: Claims) {
    this.#claims = claims;
  }

  /** Looks up in few passes what `claim` will ask about, and returns the rows that have any of these paths. */
  prefetch(paths: WantedPath[]): number[] {
    const doubtful = paths.filter(({ folderHash }) => !this.#isKnown(folderHash));
    const owners = this.#claims.prefetch([
      ...paths.map(({ hash }) => hash),
      ...doubtful.map(({ folderHash }) => folderHash),
    ]);
    const parents: number[] = [];
    for (const { path, folderHash } of doubtful) {
      if (this.#claims.ownerOf(folderHash) === FOLDER) continue;
      for (let parent = folderOf(folderOf(path)); parent; parent = folderOf(parent)) parents.push(claimOf(parent));
    }
    this.#claims.prefetch(parents);
    return owners;
  }

  /** The paths that a fetch may get, in order, up to the first that nobody has claimed. It claims their folder. */
  slots(want: WantedPath, identity: () => string): Slot[] {
    const wanted = this.#isKnown(want.folderHash) ? "" : folderOf(want.path);
    const folder = wanted && this.#folder(wanted, want.folderHash);
    const first = folder === wanted ? want.path : folder + want.path.slice(wanted.length);
    for (const slots: Slot[] = []; ; ) {
      // The other paths depend on the fetch alone, so a repeat of the row comes upon the same ones.
      const path = slots.length === 0 ? first : marked(first, -1, shortHash(`${slots.length} ${identity()}`));
      const hash = path === want.path ? want.hash : claimOf(path);
      const owner = this.#claims.ownerOf(hash);
      slots.push({ path, hash, owner });
      if (owner === undefined) return slots;
    }
  }

  #isKnown(folderHash: number): boolean {
    return folderHash === 0 || this.#folders[folderHash % KNOWN_FOLDERS] === folderHash;
  }

  /** The name that the wanted folder gets. */
  #folder(wanted: string, wantedHash = claimOf(wanted)): string {
    if (this.#isKnown(wantedHash) || this.#claims.ownerOf(wantedHash) === FOLDER) {
      this.#folders[wantedHash % KNOWN_FOLDERS] = wantedHash;
      return wanted;
    }
    const parent = folderOf(wanted);
    for (
      let path = parent ? this.#folder(parent) + wanted.slice(parent.length) : wanted;
      ;
      path = marked(path, -1, shortHash(path))
    ) {
      const hash = path === wanted ? wantedHash : claimOf(path);
      const owner = this.#claims.ownerOf(hash);
      if (owner === undefined) this.#claims.add(hash, FOLDER);
      if (!owner) return path;
    }
  }
}
