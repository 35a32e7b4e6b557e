/**
 * `--opt-outs`: the ways in which an owner can reserve a file against the training of models. They are read more leniently
 * than their specifications ask, so that a slip in the spelling does not cost an owner the reservation.
 */
import { type Failed, failure } from "../model/outcome.js";
import { allows, ordered, type Rules } from "./match.js";

/** Both are lists of `key=value`, in a header or in robots.txt. By their names in lower case. */
export const SIGNALS = {
  "content-signal": { key: "ai-train", shown: "Content-Signal: ai-train=no" },
  "content-usage": { key: "train-ai", shown: "Content-Usage: train-ai=n" },
};

export type Signal = keyof typeof SIGNALS;

/** For each signal, whether it allows training on the paths that a pattern matches. */
export type TrainingRules = Partial<Record<Signal, Rules>>;

const NAMES = Object.keys(SIGNALS) as Signal[];

const START = "its owner has opted out of training, by ";

const optedOut = (signal: string, place: string): Failed => failure("opted_out", `${START}${signal} in ${place}`);

/** The signal and its place, from the message of a row that is `opted_out`. */
export const signalIn = (message: string): string => message.replace(START, "");

/** As in any structured field, the last mention of a key counts. */
function allowsTraining(signal: Signal, preferences: string): boolean {
  const mention = new RegExp(`(?:^|[\\s,;])${SIGNALS[signal].key}(?![\\w-])\\s*(?:=\\s*"?(\\w*))?`, "g");
  const [, value = ""] = [...preferences.toLowerCase().matchAll(mention)].at(-1) ?? [];
  return !/^no?$/.test(value);
}

/** The value of a line in robots.txt may start with a path. */
export function trainingRule(signal: Signal, value: string): Rules[number] {
  const [, pattern = "", preferences = ""] = /^(\/[^ \t]*)?(.*)$/s.exec(value) ?? [];
  return [allowsTraining(signal, preferences), pattern];
}

/** The longest match wins. Of two equally long ones, the one that refuses does, unlike with `Allow`. */
export const orderedTraining = (rules: TrainingRules): TrainingRules =>
  Object.fromEntries(NAMES.flatMap((signal) => (rules[signal] ? [[signal, ordered(rules[signal], false)]] : [])));

export function optOutInRobots(rules: TrainingRules, path: string): Failed | undefined {
  const signal = NAMES.find((name) => rules[name] && !allows(rules[name], path));
  return signal && optedOut(SIGNALS[signal].shown, "robots.txt");
}

export function optOutInHeaders(fields: Map<string, string[]>): Failed | undefined {
  const signal = NAMES.find((name) => fields.has(name) && !allowsTraining(name, String(fields.get(name))));
  if (signal) return optedOut(SIGNALS[signal].shown, "a header");
  return fields.get("tdm-reservation")?.some((value) => value.trim() === "1")
    ? optedOut("tdm-reservation: 1", "a header")
    : undefined;
}
