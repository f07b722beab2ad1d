const WORD_BYTES = 8;
/** Where `v8Flags` stands among the pointers of workerd's `Config`. */
const V8_FLAGS_POINTER = 2;

// Cap'n Proto's kinds of pointer, and its sizes of list element.
const LIST = 1;
const FAR = 2;
const OF_BYTES = 2;
const OF_POINTERS = 6;

/** workerd takes V8 flags only from its binary configuration, and Miniflare has no option for them. */
export function withV8Flag(config: Buffer, flag: string): Buffer {
  const sizes = Array.from({ length: config.readUInt32LE(0) + 1 }, (_, index) => config.readUInt32LE(4 + 4 * index));
  const segments = Buffer.from(config.subarray(tableOf(sizes).length));

  // The list goes in a segment of its own, so that nothing else moves.
  const text = Buffer.alloc(Math.ceil((flag.length + 1) / WORD_BYTES) * WORD_BYTES);
  text.write(flag);
  const list = Buffer.concat([
    wordsOf([LIST, (1 << 3) | OF_POINTERS, LIST, ((flag.length + 1) << 3) | OF_BYTES]),
    text,
  ]);

  const rootWord = 1 + (segments.readInt32LE(0) >> 2);
  const dataWords = segments.readUInt16LE(4);
  wordsOf([FAR, sizes.length]).copy(segments, (rootWord + dataWords + V8_FLAGS_POINTER) * WORD_BYTES);
  return Buffer.concat([tableOf([...sizes, list.length / WORD_BYTES]), segments, list]);
}

function tableOf(segmentSizes: number[]): Buffer {
  return wordsOf([segmentSizes.length - 1, ...segmentSizes]);
}

/** 32-bit numbers, padded to a whole word. */
function wordsOf(numbers: number[]): Buffer {
  const bytes = Buffer.alloc(Math.ceil(numbers.length / 2) * WORD_BYTES);
  for (const [index, number] of numbers.entries()) bytes.writeUInt32LE(number, 4 * index);
  return bytes;
}
