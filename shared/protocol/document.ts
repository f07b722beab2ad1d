import { isObject, RawJson, writeJson } from "../util/json/raw.ts";
import { measure, memberSpans } from "../util/json/scan.ts";
import { decodeUtf8 } from "../util/utf8.ts";
import { messageOf } from "./errors.ts";
import { MAX_JSON_DEPTH, MAX_JSON_VALUES } from "./limits.ts";

type Fields = Readonly<Record<string, unknown>>;

interface Decoded {
  text: string;
  value?: Fields;
}

/**
 * Text and value take up to four times the memory of the bytes. Past this size they are held weakly,
 * so that an event which waits for a slow hook keeps little more than its bytes.
 */
const LARGE_CHARS = 256 * 1024;

/** Its message completes a sentence such as "The event ...". */
export class JsonError extends Error {}

/** A JSON object as both text and value: the value is for deciding, and the text is what gets passed on. */
export class JsonDocument {
  #bytes: Uint8Array | undefined;
  #decoded: Decoded | WeakRef<Decoded> | undefined;

  private constructor(decoded: Decoded | undefined, bytes?: Uint8Array) {
    this.#bytes = bytes;
    if (decoded) this.#keep(decoded);
  }

  /** For bytes that were a document before. They are decoded only if someone looks inside. */
  static stored(bytes: Uint8Array): JsonDocument {
    return new JsonDocument(undefined, bytes);
  }

  /** Throws a `JsonError`. `bytes`, if given, are what `text` was decoded from. */
  static parse(text: string, bytes?: Uint8Array): JsonDocument {
    const { depth, values } = measure(text);
    if (depth > MAX_JSON_DEPTH) throw new JsonError(`nests deeper than the limit of ${MAX_JSON_DEPTH} levels`);
    if (values > MAX_JSON_VALUES) throw new JsonError(`holds more than the limit of ${MAX_JSON_VALUES} JSON values`);

    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (error) {
      // V8 quotes the text around the fault, and that text may be a secret.
      const position = /at position \d+/.exec(messageOf(error))?.[0];
      throw new JsonError(position ? `is not valid JSON (${position})` : "is not valid JSON");
    }
    if (!isObject(value)) throw new JsonError("is JSON, but not an object");
    return new JsonDocument({ text, value }, bytes);
  }

  get text(): string {
    return this.#decode().text;
  }

  get value(): Fields {
    const decoded = this.#decode();
    decoded.value ??= JSON.parse(decoded.text) as Fields;
    return decoded.value;
  }

  /** Encoded once, so that the bytes that are signed are the bytes that are sent. */
  get bytes(): Uint8Array {
    this.#bytes ??= new TextEncoder().encode(this.text);
    return this.#bytes;
  }

  member(key: string): RawJson | undefined {
    return new RawJson(this.text).member(key);
  }

  /** The member's value if it is a string. */
  string(key: string): string | undefined {
    const value = this.value[key];
    return typeof value === "string" ? value : undefined;
  }

  /** A copy with these top-level members replaced in place or added at the end. All other text stays as it is. */
  with(members: Record<string, unknown>): JsonDocument {
    const written = Object.entries(members).flatMap(([key, value]) =>
      value === undefined ? [] : [{ key, json: writeJson(value) }],
    );
    if (written.length === 0) return this;

    const spans = memberSpans(this.text);
    const closing = this.text.lastIndexOf("}");
    const added = written.filter(({ key }) => !spans.has(key)).map(({ key, json }) => `${JSON.stringify(key)}:${json}`);
    const edits = written
      // Every copy of a repeated key is replaced, since some parsers take the first.
      .flatMap(({ key, json }) => (spans.get(key) ?? []).map((span) => ({ ...span, json })))
      .concat({ start: closing, end: closing, json: (spans.size > 0 ? ["", ...added] : added).join(",") })
      .sort((a, b) => a.start - b.start);

    let text = "";
    let position = 0;
    for (const { start, end, json } of edits) {
      text += this.text.slice(position, start) + json;
      position = end;
    }
    const values = Object.fromEntries(written.map(({ key, json }) => [key, JSON.parse(json)]));
    return new JsonDocument({ text: text + this.text.slice(position), value: { ...this.value, ...values } });
  }

  #decode(): Decoded {
    const decoded = this.#decoded instanceof WeakRef ? this.#decoded.deref() : this.#decoded;
    return decoded ?? this.#keep({ text: decodeUtf8(this.#bytes as Uint8Array) });
  }

  #keep(decoded: Decoded): Decoded {
    const isLarge = decoded.text.length > LARGE_CHARS;
    if (isLarge) this.#bytes ??= new TextEncoder().encode(decoded.text);
    this.#decoded = isLarge ? new WeakRef(decoded) : decoded;
    return decoded;
  }
}
