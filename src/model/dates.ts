/** Of the three forms of an HTTP date, one names no zone; all are in GMT. NaN if it is no date. */
export function parseDate(text = ""): number {
  if (!/\d\d:\d\d/.test(text)) return Number.NaN;
  return Date.parse(/(GMT|UTC?|Z|[+-]\d{4}|[ECMP][SD]T)$/i.test(text) ? text : `${text} GMT`);
}
