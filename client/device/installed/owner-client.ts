import { connect } from "node:net";
import { deviceOffline } from "../../../shared/protocol/device.ts";
import { DeviceFrameSchema } from "../../../shared/protocol/device-frames.ts";
import { exchangeFrames, ownerSocketPath } from "../owner-socket.ts";
import { type BackgroundEnd, Caller } from "./caller.ts";

/** The way to a `hookyard device` or `connectDevice` of the same name that runs on this machine. */
export class OwnerClient {
  #connected: Promise<Caller | undefined> | undefined;

  constructor(
    private readonly tenantId: string,
    private readonly ended: BackgroundEnd,
  ) {}

  /** Nothing if there is none here. It may yet run on another machine, where the gateway can reach it. */
  connect(name: string): Promise<Caller | undefined> {
    this.#connected ??= new Promise((resolve) => {
      const socket = connect(ownerSocketPath(this.tenantId, name));
      const send = exchangeFrames(socket, DeviceFrameSchema, (frame) => caller.receive(frame));
      const caller = new Caller(send, this.ended);
      socket.on("connect", () => resolve(caller));
      socket.on("close", () => {
        this.#connected = undefined;
        resolve(undefined);
        caller.failAll(deviceOffline(name, "stopped"));
      });
    });
    return this.#connected;
  }
}
