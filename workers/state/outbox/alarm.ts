import { setAlarmAhead } from "../set-alarm.ts";

/** While there is work, the alarm rings this often. That resumes delivery after a restart or a lost Queue message. */
export const HEARTBEAT_MS = 2000;

/** The outbox's one alarm. Setting it is a write, so it is set only when it has to ring sooner. */
export class Alarm {
  #atMs = Number.POSITIVE_INFINITY;

  constructor(private readonly storage: DurableObjectStorage) {}

  /** For a caller that has looked at everything which is pending. */
  ringBy(timeMs: number): void {
    if (timeMs >= this.#atMs) return;
    this.#atMs = timeMs;
    // Not awaited, so that it is committed together with the writes around it.
    void setAlarmAhead(this.storage, timeMs);
  }

  /** Never later than a heartbeat, because after a restart we do not know what alarm this one replaces. */
  ringSoon(timeMs = Number.POSITIVE_INFINITY): void {
    this.ringBy(Math.min(timeMs, Date.now() + HEARTBEAT_MS));
  }

  rang(): void {
    this.#atMs = Number.POSITIVE_INFINITY;
  }
}
