/**
 * Bytes as text, without a byte order mark. What is not UTF-8 becomes U+FFFD. workerd's `TextDecoder` takes three to five
 * times as long for text that is not all ASCII.
 */
export function decodeUtf8({ buffer, byteOffset, byteLength }: Uint8Array): string {
  const text = Buffer.from(buffer, byteOffset, byteLength).toString();
  return text.startsWith("\uFEFF") ? text.slice(1) : text;
}
