/** What the producer says to channels. A host is in one channel at a time. */
import type { ChannelCommand, HostWork } from "../channel/link.js";
import { rangeOf } from "../channel/pace/earned-delay.js";
import { floorOf } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { asAddress, scopeOf } from "./addresses.js";
import type { Route, RoutedHost } from "./host.js";
import { channelOf } from "./route.js";

export class Router {
  /** The fetches that the whole run has left. */
  runLeft = 0;

  constructor(
    readonly settings: Settings,
    readonly send: (channel: number, command: ChannelCommand) => void,
  ) {}

  /** Its old channel must have ended all its requests. */
  move(host: RoutedHost, address: string, proxied: boolean): void {
    this.drop(host);
    const scope = !proxied || asAddress(address) ? scopeOf(address) : undefined;
    host.route = { address, proxied, scope, channel: channelOf(address, this.settings.channels) };
  }

  /** The host's present settings go with the requests. */
  give(
    { name, state, left, needed, rule, route }: RoutedHost,
    work: Pick<HostWork, "requests" | "repeated" | "revisions">,
  ): void {
    const { address, channel } = route as Route;
    const { delay = this.settings.delay, perIp: cap = this.settings.perIp } = rule;
    const range = rangeOf(delay, needed, floorOf(rule, this.settings), state);
    const [{ skip }, channelLeft] = [rule, this.runLeft / this.settings.channels];
    this.send(channel, {
      kind: "work",
      host: name,
      address,
      state,
      delay,
      range,
      cap,
      skip,
      left,
      channelLeft,
      ...work,
    });
  }

  recall({ route, inChannel, name }: RoutedHost): void {
    if (route && inChannel.size > 0) this.send(route.channel, { kind: "recall", host: name });
  }

  drop(host: RoutedHost): void {
    if (host.route) this.send(host.route.channel, { kind: "drop", host: host.name });
    host.route = undefined;
  }
}
