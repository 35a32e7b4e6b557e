/** Two network namespaces that reach only each other, over a wire with a real delay. It needs Python. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";

/** The far side answers on all of this network, which is reserved for benchmarks. */
export const farAddress = (index: number): string => `198.19.${Math.floor(index / 250)}.${1 + (index % 250)}`;

/** Passes packets between two TUN devices, each after the delay. Node cannot open such a device. */
const WIRE = `import collections, fcntl, os, select, struct, sys, time

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
near, far = ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
for end, name in zip(ends, (b"near", b"far")):
    fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", name, IFF_TUN | IFF_NO_PI))
print("ready", flush=True)
sys.stdin.readline()

delay, packets = float(sys.argv[1]) / 1000, collections.deque()
while True:
    wait = max(packets[0][0] - time.monotonic(), 0) if packets else None
    for end in select.select([near, far, 0], [], [], wait)[0]:
        if end == 0:
            sys.exit()
        packets.append((time.monotonic() + delay, far if end == near else near, os.read(end, 65536)))
    while packets and packets[0][0] <= time.monotonic():
        os.write(*packets.popleft()[1:])
`;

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
  // It starts at the first line on its input, and ends when that closes.
  const wire = spawn("unshare", ["--map-root-user", "--net", "python3", "-c", WIRE, String(roundTrip / 2)], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  await once(wire.stdout, "data", { signal: AbortSignal.timeout(10_000) });
  const near = inside(wire);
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
  wire.stdin.write("\n");
  const close = (): void => {
    wire.kill();
    server.kill();
  };
  return { near, server, close };
}
