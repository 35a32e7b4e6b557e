/** A handler that holds its thread for each file, as resizing does. */
const MILLISECONDS = 2;

export default function busy(): void {
  for (const end = performance.now() + MILLISECONDS; performance.now() < end; );
}
