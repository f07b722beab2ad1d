import { execFileSync } from "node:child_process";
import type { LocalGatewayOptions } from "../../client/serve/gateway.ts";
import type { NewTenant, Quotas } from "../../shared/protocol/tenant.ts";
import { LooseApi } from "./api.ts";
import { type CliOptions, startCli } from "./cli.ts";
import { leftovers } from "./leftovers.ts";
import { reservePort } from "./ports.ts";
import { scratchDir } from "./scratch.ts";
import { type CallOptions, call, TestTenant } from "./tenant.ts";
import { until } from "./wait.ts";

export type { TestTenant };

export const OPERATOR_TOKEN = "operator-token-of-the-test-gateways";

export class TestGateway {
  /** The REST API with the operator token. */
  readonly operator;

  constructor(readonly url: string) {
    this.operator = new LooseApi({ url, key: OPERATOR_TOKEN });
  }

  /** A new tenant, which keeps a test apart from all others. */
  async tenant({ name = "test", quotas }: { name?: string; quotas?: Quotas } = {}) {
    const { id, adminKey } = await this.operator.post<NewTenant>("/v1/tenants", { name, quotas });
    return new TestTenant(this.url, id, adminKey);
  }

  /** A request with no key, unless the options give one. */
  request(method: string, path: string, body?: unknown, options?: CallOptions) {
    return call(this.url + path, method, body, options);
  }
}

/** The gateway that runs for the whole test run. Use it unless a test needs other settings or a restart. */
export function sharedGateway() {
  if (!process.env.TEST_GATEWAY) throw new Error("This test project starts no shared gateway.");
  return new TestGateway(process.env.TEST_GATEWAY);
}

/** A gateway of the test's own, launched from this process so that it can take `vars`. */
export async function startGateway(options: Partial<LocalGatewayOptions> = {}) {
  const { startLocalGateway } = await import("../../client/serve/gateway.ts");
  const { dataDir = scratchDir() } = options;
  const { url, stop } = await startLocalGateway({
    host: "127.0.0.1",
    port: await reservePort(),
    operatorToken: OPERATOR_TOKEN,
    log: console.error,
    ...options,
    dataDir,
  });
  leftovers.add(stop);
  return Object.assign(new TestGateway(url), { dataDir, stop });
}

export type ServedGateway = Awaited<ReturnType<typeof startServe>>;

/** A real `hookyard serve`, which can be killed and started again on the same port and data. */
export async function startServe(options: CliOptions & { dataDir?: string; args?: string[] } = {}) {
  const { dataDir = scratchDir(), home = scratchDir(), args = [] } = options;
  const env = { HOOKYARD_OPERATOR_TOKEN: OPERATOR_TOKEN, ...options.env };
  const port = String(await reservePort());
  const launch = async () => {
    const program = startCli(["serve", "--port", port, "--data", dataDir, ...args], { ...options, home, env });
    const [url] = await program.waitFor(/(?<=listening on )\S+(?=\n)/);
    return { program, url, workerdPids: childrenNamed("workerd", program.child.pid) };
  };

  const { url, ...first } = await launch();
  const gateway = Object.assign(new TestGateway(url), first, {
    dataDir,
    home,
    /** SIGKILL for the runtime and the launcher, so that neither can tidy up. */
    async kill() {
      // First, or it would see one workerd end and stop the other itself.
      gateway.program.child.kill("SIGSTOP");
      for (const pid of gateway.workerdPids.filter(isRunning)) process.kill(pid, "SIGKILL");
      await gateway.program.stop("SIGKILL");
      await until(() => !gateway.workerdPids.some(isRunning), "workerd to end");
    },
    /** Stops it first, if it is still running. */
    async restart() {
      await gateway.stop();
      Object.assign(gateway, await launch());
    },
    async stop() {
      await gateway.program.stop();
    },
  });
  return gateway;
}

export function childrenNamed(name: string, parentPid?: number) {
  return execFileSync("pgrep", ["-P", String(parentPid), name], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map(Number);
}

/** False for a process that has ended, even if nobody has collected its exit code. */
export function isRunning(pid: number) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).includes("Z");
  } catch {
    return false;
  }
}
