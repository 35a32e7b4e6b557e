/** `--stop-after`: its timer, and the error of a run that it has ended. */
import { HaltError } from "../model/errors.js";
import { Alarm, now } from "../runtime/clock.js";
import { showSeconds } from "../runtime/units.js";
import type { Settings } from "../settings/settings.js";

/** The function that it returns cancels the call. */
export function callAt(moment: number, call: () => void): () => void {
  const alarm = new Alarm(() => (now() < moment ? alarm.set(moment) : call()));
  alarm.set(moment);
  return () => alarm.clear();
}

export function timeIsUp({ stopAfter = 0 }: Settings): HaltError {
  const next = "To go on with the same time limit, run the same command again";
  return new HaltError(`--stop-after ended the run after ${showSeconds(stopAfter / 1000)}. ${next}`);
}
