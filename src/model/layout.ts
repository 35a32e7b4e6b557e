/** How a folder holds its files: each by itself, or as samples in archives. */
export const LAYOUTS = ["tree", "flat", "tar", "warc"] as const;

export type Layout = (typeof LAYOUTS)[number];

export const hasArchives = (layout: Layout): layout is "tar" | "warc" => layout === "tar" || layout === "warc";
