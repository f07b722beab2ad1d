import { type Content, isProse, type Model, type Prose } from "./form.ts";

export type Piece = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer Each> ? Each : never;

/** Puts a stream's pieces together into what the same call would have generated. */
export class Collector {
  readonly content: Content[] = [];
  readonly #open = new Map<string, Prose>();

  add(piece: Piece): void {
    switch (piece.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = piece.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type} ${piece.id}`;
        const part: Prose = this.#open.get(key) ?? { type, text: "" };
        if (!this.#open.has(key)) this.content.push(part);
        if (piece.type.endsWith("-end")) this.#open.delete(key);
        else this.#open.set(key, part);

        if ("delta" in piece) part.text += piece.delta;
        if (piece.providerMetadata) part.providerMetadata = piece.providerMetadata;
        return;
      }
      case "tool-input-start":
      case "tool-input-delta":
      case "tool-input-end":
      case "stream-start":
      case "response-metadata":
      case "finish":
      case "error":
      case "raw":
        return;
      default:
        this.content.push(piece);
    }
  }
}

export function piecesOf(content: readonly Content[]): Piece[] {
  return content.flatMap((part, index): Piece[] => {
    if (part.type === "tool-call") {
      // A tool's `onInputStart` waits for this.
      const { toolCallId: id, toolName, providerExecuted, dynamic } = part;
      return [
        { type: "tool-input-start", id, toolName, providerExecuted, dynamic },
        { type: "tool-input-end", id },
        part,
      ];
    }
    if (!isProse(part)) return [part];

    const { type, text, providerMetadata } = part;
    const id = `judged-${index}`;
    return [
      { type: `${type}-start`, id, providerMetadata },
      { type: `${type}-delta`, id, delta: text },
      { type: `${type}-end`, id },
    ];
  });
}
