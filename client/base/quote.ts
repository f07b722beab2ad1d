/** The text as one word of a POSIX shell's command. */
export function quote(word: string): string {
  return /^[\w/.:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
