/** The hosts of a simulated web, as plain data. */

export interface Site {
  /** Under `.test`, which no real resolver knows. */
  name: string;
  /** Sites with the same number share an address. */
  server: number;
  rows: number;
  /** Milliseconds until it answers; null for one that never does. */
  latency: number | null;
}

const siteName = (index: number): string => `h${index}.sim.test`;

/** One in 10 small hosts shares an address, one in 25 is `slow` times slower, and a share of them is `dead`. */
export function sitesOf(sizes: number[], web: { latency: number; slow: number; dead: number }): Site[] {
  const shared = Math.ceil(sizes.length / 100);
  const small = Math.max((sizes[0] ?? 0) / 4, 1);
  return sizes.map((rows, index) => {
    const isSmall = rows <= small && index > 0;
    const isShared = isSmall && index % 10 === 0;
    const isDead =
      isSmall && !isShared && Math.floor(index * web.dead + 0.25) > Math.floor((index - 1) * web.dead + 0.25);
    const latency = isDead ? null : web.latency * (isSmall && index % 25 === 3 ? web.slow : 1);
    return { name: siteName(index), server: isShared ? sizes.length + ((index / 10) % shared) : index, rows, latency };
  });
}

/** Host sizes as real lists have them: the n-th has about `largest / n^skew` rows. */
export function skewedSizes(hosts: number, largest: number, skew = 0.5): number[] {
  return Array.from({ length: hosts }, (_, index) => Math.ceil(largest / (index + 1) ** skew));
}

export type ListOrder = "by host" | "largest last" | "shuffled";

export function urlsOf(sites: Site[], port: number, order: ListOrder): string[] {
  const urls = sites.flatMap(({ name, rows }) =>
    Array.from({ length: rows }, (_, row) => `http://${name}:${port}/${row}.bin`),
  );
  if (order !== "shuffled") return order === "by host" ? urls : urls.reverse();
  // Multiples of the golden ratio spread evenly, and are the same in every run.
  const place = (index: number): number => (index * 0.618033988749895) % 1;
  return urls
    .map((url, index) => ({ url, at: place(index) }))
    .sort((a, b) => a.at - b.at)
    .map(({ url }) => url);
}
