/** Two network namespaces that reach only each other, over a wire with a real delay. It needs Debian's vde2. */
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** The far side answers on all of this network, which is reserved for benchmarks. */
export const farAddress = (index: number): string => `198.19.${Math.floor(index / 250)}.${1 + (index % 250)}`;

export interface Namespaces {
  /** Put before a command, it runs that on the near side. */
  near: string[];
  server: ChildProcess;
  close(): void;
}

const inside = ({ pid }: ChildProcess): string[] => [
  "nsenter",
  `--target=${pid}`,
  "--user",
  "--net",
  "--preserve-credentials",
];

/** Starts the Node script on the far side. It must send a message once it listens. */
export async function startNamespaces(script: string, roundTrip: number): Promise<Namespaces> {
  const plugs = `dpipe vde_plug tap://near = wirefilter -d ${roundTrip / 2} = vde_plug tap://far`.split(" ");
  // In a PID namespace of their own, the three end with `unshare`.
  const isolated = ["--map-root-user", "--net", "--pid", "--kill-child"];
  const wire = spawn("unshare", [...isolated, ...plugs], { stdio: ["ignore", "ignore", "inherit"] });
  const cutWire = (): void => void wire.kill("SIGKILL");
  process.once("exit", cutWire);
  const near = inside(wire);
  const hasWire = (): boolean =>
    ["near", "far"].every(
      (device) => spawnSync("nsenter", [...near.slice(1), "ip", "link", "show", device]).status === 0,
    );
  for (let tries = 0; !hasWire(); tries++) {
    if (tries === 50) throw new Error("wirefilter has made no devices");
    await sleep(100);
  }
  const server = spawn("nsenter", [...near.slice(1), "unshare", "--net", process.execPath, script], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  await once(server, "message");

  const configure = (side: ChildProcess, ...lines: string[]): void =>
    void execFileSync("nsenter", [...inside(side).slice(1), "ip", "-batch", "-"], { input: lines.join("\n") });
  const up = (device: string, address: string): string[] => [
    "link set lo up",
    `address add ${address}/24 dev ${device}`,
    `link set ${device} txqueuelen 10000 up`,
  ];
  configure(
    wire,
    `link set far netns ${server.pid}`,
    ...up("near", "198.18.0.1"),
    "route add 198.19.0.0/16 via 198.18.0.2",
  );
  configure(server, ...up("far", "198.18.0.2"), "route add local 198.19.0.0/16 dev lo");
  const close = (): void => {
    server.kill();
    process.off("exit", cutWire);
    cutWire();
  };
  return { near, server, close };
}
