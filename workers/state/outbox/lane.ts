import type { Addressee, Courier, Parcel, Report } from "../../../shared/platform/objects/outbox.ts";
import { readEvents } from "./events.ts";
import { handOver, hasRoom, isolateHasRoom, type Load } from "./large-parcels.ts";
import { type Pace, restsUntilMs, roundSize, shortRoundSize } from "./pace.ts";
import { Shift } from "./shift.ts";
import { type Due, dueInTurn, pendingIn } from "./turns.ts";

/** A round holds this much, or else one large parcel. */
const ROUND_BYTES = 256 * 1024;
const GATHER_MS = 20;
/** The next courier is sent for this long before a shift ends, so that a busy lane is never unattended. */
const RELIEF_MS = 1000;
/** The Queue may lose a message. */
const WAKE_AGAIN_MS = 1500;
const DISABLED_REST_MS = 60_000;
const FULL_COURIER_REST_MS = 250;

/** What a lane needs of its outbox. */
export interface Depot {
  sql: SqlStorage;
  /** This outbox's share of a hook's connections. */
  connections: number;
  lanes: { loaded(): Lane[]; setPace(lane: Lane, pace: Pace): void };
  /** Sends for a courier through the Queue. */
  wake(lane: Lane): void;
  /** Resolves once the attempts are recorded and the lane's pace follows from them. */
  settle(lane: Lane, attempted: readonly Due[], reports: readonly Report[]): Promise<void>;
  /** A round has ended or failed, so there may be work to hand out. */
  moveOn(lane: Lane, freedMemory: boolean): void;
}

/**
 * One hook's deliveries in one outbox. It hands them to a courier in rounds, one round to a connection.
 * A session is in one round at a time, which is what keeps it in order.
 */
export class Lane {
  readonly load: Load = { movingBytes: 0, stalledBytes: 0 };

  #shift: Shift | undefined;
  #wokenAtMs = 0;
  #roundsOut = 0;
  #shortRoundSize = 1;
  #lastStream = -1;
  #lastSentAtMs = 0;
  #lastRoundWasFull = false;
  #gatherTimer: ReturnType<typeof setTimeout> | undefined;
  #courierIsFull = false;
  #closed = false;
  readonly #busyStreams = new Set<number>();

  constructor(
    readonly number: number,
    public hook: Addressee,
    public pace: Pace,
    private readonly depot: Depot,
  ) {}

  get isIdle(): boolean {
    return this.#roundsOut === 0 && this.#shift === undefined;
  }

  /** Relieves the courier on duty. The courier's stubs work until this returns, so it waits for its rounds. */
  async attend(courier: Courier, shiftMs: number): Promise<void> {
    const shift = new Shift(courier, shiftMs);
    this.#shift?.end();
    this.#shift = shift;
    this.#wokenAtMs = 0;
    this.dispatch();

    await shift.ended;
    if (this.#shift === shift) this.#shift = undefined;
    await Promise.all(shift.rounds);
  }

  /** Its outbox was erased. */
  close(): void {
    this.#closed = true;
    this.#shift?.end();
  }

  /** Fills the free connections with whatever is due. */
  dispatch(): void {
    const nowMs = Date.now();
    if (this.#closed || nowMs < restsUntilMs(this.pace) || !this.#hasConnection || this.#isGathering(nowMs)) return;

    const shift = this.#shift;
    const timeLeftMs = shift ? shift.endsAtMs - nowMs : 0;
    let round = this.#nextRound();
    if (round.length > 0 && timeLeftMs < RELIEF_MS && nowMs - this.#wokenAtMs >= WAKE_AGAIN_MS) {
      this.#wokenAtMs = nowMs;
      this.depot.wake(this);
    }
    if (!shift || timeLeftMs <= 0) return;

    while (round.length > 0) {
      const done = this.#send(shift, round).finally(() => shift.rounds.delete(done));
      shift.rounds.add(done);
      round = this.#hasConnection && this.#lastRoundWasFull ? this.#nextRound() : [];
    }
  }

  get #hasConnection(): boolean {
    return this.#roundsOut < Math.min(this.pace.connections, this.depot.connections);
  }

  /** While a round is out, a trickle of deliveries waits a moment to share the next. An idle lane never waits. */
  #isGathering(nowMs: number): boolean {
    const waitMs = this.#lastSentAtMs + GATHER_MS - nowMs;
    if (this.#roundsOut === 0 || this.#lastRoundWasFull || waitMs <= 0) return false;

    this.#gatherTimer ??= setTimeout(() => {
      this.#gatherTimer = undefined;
      this.dispatch();
    }, waitMs);
    return true;
  }

  #nextRound(): Due[] {
    const { sql, connections } = this.depot;
    const size = roundSize(this.#shortRoundSize, pendingIn(sql, this.number) / connections);
    const due = dueInTurn(sql, this.number, this.#lastStream, this.#busyStreams, size);
    const round = withinBytes(due);
    this.#lastRoundWasFull = round.length < due.length || due.length === size;

    const bytes = round[0]?.bytes ?? 0;
    return bytes > ROUND_BYTES && !this.#hasRoomFor(bytes) ? [] : round;
  }

  #hasRoomFor(bytes: number): boolean {
    const loads = this.depot.lanes.loaded().map(({ load }) => load);
    return !this.#courierIsFull && hasRoom(bytes, this.load, loads) && isolateHasRoom(bytes, Date.now());
  }

  async #send(shift: Shift, round: Due[]): Promise<void> {
    const streams = new Set(round.map(({ stream }) => stream));
    const large = round.find(({ bytes }) => bytes > ROUND_BYTES);
    const largeBytes = large?.bytes ?? 0;
    let countedAs: keyof Load = "movingBytes";
    const releaseAllBut = (kept?: number): void => {
      for (const stream of streams) if (stream !== kept && streams.delete(stream)) this.#busyStreams.delete(stream);
    };

    for (const stream of streams) this.#busyStreams.add(stream);
    this.#lastStream = round.at(-1)?.stream ?? -1;
    handOver(this.load, largeBytes, Date.now());
    this.#roundsOut++;
    this.#lastSentAtMs = Date.now();
    try {
      if (large && !(await this.#findRoom(shift, large))) return;
      const straggler = await this.#carry(shift, round);
      if (straggler) {
        releaseAllBut(straggler.stream);
        this.load.movingBytes -= largeBytes;
        this.load.stalledBytes += largeBytes;
        countedAs = "stalledBytes";
        if (!this.#closed) this.depot.moveOn(this, largeBytes > 0);
        await this.#settle([straggler], [await shift.reportOnStraggler(straggler.id)]);
      }
    } catch (error) {
      // Whatever was not recorded is still ready, and goes to the next courier.
      console.warn("A courier was lost, and its deliveries will be attempted again.", error);
      shift.end();
      this.#wokenAtMs = Date.now();
    } finally {
      releaseAllBut();
      this.load[countedAs] -= largeBytes;
      this.#roundsOut--;
      if (!this.#closed) this.depot.moveOn(this, largeBytes > 0);
    }
  }

  async #findRoom(shift: Shift, { id, bytes }: Due): Promise<boolean> {
    if (await shift.makeRoom({ id, bytes, isFailing: this.pace.failures > 0 })) return true;

    this.#courierIsFull = true;
    setTimeout(() => {
      this.#courierIsFull = false;
      this.dispatch();
    }, FULL_COURIER_REST_MS);
    return false;
  }

  /** Returns the delivery whose attempt outlasted the round, if one did. */
  async #carry(shift: Shift, round: Due[]): Promise<Due | undefined> {
    const startMs = Date.now();
    const result = await shift.carry(this.#parcelsOf(round), this.hook.sealed);
    if (result === "disabled") {
      const rested = { ...this.pace, backoffUntilMs: Date.now() + DISABLED_REST_MS };
      if (!this.#closed) this.depot.lanes.setPace(this, rested);
      return undefined;
    }

    const { reports, straggler } = result;
    // A courier that attempts nothing has come to the end of its time or of its requests.
    if (reports.length === 0 && !straggler) shift.end();
    this.#shortRoundSize = shortRoundSize(reports.length, round.length, Date.now() - startMs);
    await this.#settle(round, reports);
    return straggler ? round[reports.length] : undefined;
  }

  async #settle(attempted: Due[], reports: Report[]): Promise<void> {
    if (reports.length > 0 && !this.#closed) await this.depot.settle(this, attempted, reports);
  }

  #parcelsOf(round: Due[]): Parcel[] {
    const sequences = round.map(({ sequence }) => sequence);
    const events = readEvents(this.depot.sql, sequences);
    return round.map(({ id, sequence, retries }, index) => ({ id, sequence, retries, ...events[index] }) as Parcel);
  }
}

/** The first delivery, and as many more as fit in a round. */
function withinBytes(due: Due[]): Due[] {
  let total = 0;
  return due.filter(({ bytes }, index) => {
    total += bytes;
    return index === 0 || total <= ROUND_BYTES;
  });
}
