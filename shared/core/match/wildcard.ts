/** Whether a whole text is these pieces in order, with any text between them. */
export function matchesPieces(pieces: readonly string[], text: string): boolean {
  const [first = "", ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first) || !text.endsWith(last)) return false;

  // The earliest place for each piece leaves the most room for the rest, so nothing is tried twice.
  let position = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, position);
    if (found === -1) return false;
    position = found + piece.length;
  }
  return position <= text.length - last.length;
}
