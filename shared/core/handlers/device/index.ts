import type { HandlerKind } from "../handler.ts";
import { runOnDevice } from "./call.ts";

export const command: HandlerKind<"command"> = { places: ["device"], run: runOnDevice };
export const callback: HandlerKind<"callback"> = { places: ["device"], run: runOnDevice };
