// What a test may need of the machine. Each is false where it is met, else the reason: `{ skip: lacks.ipv6 }`.
import { spawnSync } from "node:child_process";
import { createServer } from "node:net";

function canListen(ip) {
  return new Promise((resolve) => {
    const server = createServer().on("error", () => resolve(false));
    server.listen(0, ip, () => server.close(() => resolve(true)));
  });
}

/** False if the command runs and succeeds, else a reason to skip. */
export function lacksProgram(command, ...args) {
  const { status } = spawnSync(command, args, { stdio: "ignore", timeout: 30_000 });
  return status !== 0 && `needs \`${[command, ...args].join(" ")}\` to work`;
}

export const lacks = {
  addresses: !(await canListen("127.0.0.2")) && "needs more loopback addresses than 127.0.0.1",
  ipv6: !(await canListen("::1")) && "needs the loopback address ::1",
  // It has no option that makes it exit with 0.
  get microsocks() {
    return lacksProgram("sh", "-c", "command -v microsocks");
  },
};
