/**
 * The one way to set an alarm. workerd moves a time that has passed to the present, and if that is the millisecond
 * of the alarm that is ringing, it sees no change and drops both.
 */
export function setAlarmAhead(storage: DurableObjectStorage, timeMs: number): Promise<void> {
  return storage.setAlarm(Math.max(timeMs, Date.now() + 1));
}
