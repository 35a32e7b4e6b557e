/** Lists cross threads as one flat array of numbers and strings, which is copied five times as fast as objects are. */

export interface FlatForm<Item, Values extends unknown[]> {
  /** How many values an item has. */
  width: Values["length"];
  /** Undefined for an item that has more to it, which then crosses as it is. */
  flatten(item: Item): Values | undefined;
  restore(...values: Values): Item;
}

/**
 * What `restore` makes must satisfy this, so that a new field cannot be dropped without a compile error. `Rare` are the fields
 * for which `flatten` gives nothing.
 */
export type AllFields<Item, Rare extends keyof Item = never> = Item & Record<Exclude<keyof Item, Rare>, unknown>;

/** Names what a flat array holds. */
export type Flat<Item> = unknown[] & { item?: Item };

/** The first of an item's values must not be an object. */
export function toFlat<Item extends object, Values extends unknown[]>(
  items: Item[],
  form: FlatForm<Item, Values>,
): Flat<Item> {
  const flat: unknown[] = [];
  for (const item of items) {
    const values = form.flatten(item);
    if (values) flat.push(...values);
    else flat.push(item);
  }
  return flat;
}

export function fromFlat<Item, Values extends unknown[]>(flat: Flat<Item>, form: FlatForm<Item, Values>): Item[] {
  const items: Item[] = [];
  for (let at = 0; at < flat.length; ) {
    if (typeof flat[at] === "object") items.push(flat[at++] as Item);
    else {
      items.push(form.restore(...(flat.slice(at, at + form.width) as Values)));
      at += form.width;
    }
  }
  return items;
}
