export { Device } from "./device/device.ts";
export { Directory } from "./directory/directory.ts";
export { Files } from "./files/files.ts";
export { Inbox } from "./inbox/inbox.ts";
export { Log } from "./log/log.ts";
export { Outbox } from "./outbox/outbox.ts";
export { Session } from "./session/session.ts";
export { Tenant } from "./tenant/tenant.ts";

// Wrangler takes a script without a default export for the old service-worker format.
export default {} satisfies ExportedHandler;
