/** Numbers as people read them. */

export function showCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${showCount(count)} ${count === 1 ? noun : many}`;
}

/** In powers of 1024, as the options are. */
export function showBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB", "PB"][power]}`;
}

export function showSeconds(seconds: number): string {
  if (seconds < 1) return `${Number((seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0))}ms`;
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const parts = {
    d: Math.floor(whole / 86_400),
    h: Math.floor(whole / 3600) % 24,
    m: Math.floor(whole / 60) % 60,
    s: whole % 60,
  };
  const shown = Object.entries(parts);
  const first = shown.findIndex(([, amount]) => amount > 0);
  return shown
    .slice(first, first + 2)
    .filter(([, amount]) => amount > 0)
    .map(([unit, amount]) => amount + unit)
    .join(" ");
}

/** Lines of aligned columns. The columns whose index is in `left` are text, and the rest numbers. */
export function showTable(rows: string[][], left = [0]): string[] {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number): string =>
    cell[left.includes(column) ? "padEnd" : "padStart"](widthOf(column));
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}

/** A word as a shell takes it. */
export function quoted(word: string): string {
  return /^[\w./=:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
