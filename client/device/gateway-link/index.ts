import { join } from "node:path";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { Lru } from "../../../shared/util/lru.ts";
import { PolicyFeed } from "./policy-feed.ts";
import { Requests } from "./requests.ts";
import { DiskSpool, MAX_SPOOL_BYTES } from "./spool/index.ts";
import { type Reach, Transport } from "./transport.ts";
import type { GatewayLink, HeldPolicy, LinkOptions, LinkState } from "./types.ts";

const STATES: Record<Reach, LinkState> = { unknown: "connecting", up: "connected", down: "down", stalled: "stalled" };
const NO_POLICY: HeldPolicy = { kind: "missing" };
const REPEAT_WARNING_MS = 10 * 60_000;
const REMEMBERED_WARNINGS = 100;

/** Returns at once, with the policy that is on the disk. It connects, and sends what the spool holds, in the background. */
export function openGatewayLink(options: LinkOptions): GatewayLink {
  const { url, ingestKey, deviceKey, directory, enforcement, maxSpoolBytes: maxBytes = MAX_SPOOL_BYTES } = options;
  const keyHeaders = { authorization: `Bearer ${ingestKey}`, ...(deviceKey && { [HEADER.deviceKey]: deviceKey }) };
  const changed = (): void => options.changed?.();
  const warn = withoutRepeats(options.warn);

  const transport = new Transport(url, () => {
    if (transport.reach === "up") {
      feed?.reconnectNow();
      spool.sendNow();
    }
    changed();
  });
  const common = { transport, keyHeaders, warn };
  const spool = new DiskSpool({ ...common, directory: join(directory, "spool"), maxBytes, sendsSegments: !!deviceKey });
  const feed = deviceKey
    ? new PolicyFeed({ ...common, url, path: join(directory, "policy"), changed, enforcement, report: options.report })
    : undefined;
  const requests = new Requests(transport, keyHeaders);
  if (!feed) transport.check();

  return {
    get policy() {
      return feed?.held ?? NO_POLICY;
    },
    get state() {
      return feed?.isRevoked ? "revoked" : STATES[transport.reach];
    },
    spool,
    firstAttempt: feed?.firstAttempt ?? Promise.resolve(),
    runHook: (call, event) => requests.runHook(call, event),
    hookHeaders: (call, event, approvedDigest) => requests.hookHeaders(call, event, approvedDigest),
    storeMessage: (message, event) => requests.storeMessage(message, event),
    relay: (event, body, signal) => requests.relay(event, body, signal),
    reportPause: (isPaused) => feed?.reportPause(isPaused),
    close() {
      feed?.close();
      transport.close();
      spool.close();
    },
  };
}

/** Trouble that lasts would otherwise be told at each event and each retry. */
function withoutRepeats(warn: (message: string) => void): (message: string) => void {
  const toldAtMs = new Lru<string, number>(REMEMBERED_WARNINGS);
  return (message) => {
    if (Date.now() - (toldAtMs.get(message) ?? 0) < REPEAT_WARNING_MS) return;
    toldAtMs.set(message, Date.now(), 1);
    warn(message);
  };
}
