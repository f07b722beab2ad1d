export interface ShellWord {
  /** Without its quotes. */
  text: string;
  /** The part that stood outside quotes. */
  bare: string;
}

const TOKEN = /'[^']*'?|\\.?|\$\(|[\s;&|<>()"]|[^\s;&|<>()"'\\$]+|\$/gsy;
const TOKEN_IN_QUOTES = /\\.?|\$\(|"|[^"\\$]+|\$/gsy;

/** Splits a command well enough to name it and to give advice. No verdict depends on it, and it accepts any text. */
export function shellWords(command: string): ShellWord[] {
  const words: ShellWord[] = [];
  const open: string[] = [];
  let word = { text: "", bare: "" };
  const endWord = (): void => {
    if (word.text) words.push(word);
    word = { text: "", bare: "" };
  };

  for (let position = 0; position < command.length; ) {
    const quoted = open.at(-1) === '"';
    const pattern = quoted ? TOKEN_IN_QUOTES : TOKEN;
    pattern.lastIndex = position;
    const token = pattern.exec(command)?.[0] ?? command.slice(position);
    position += token.length;

    if (token === '"' ? quoted : token === ")" && !quoted) open.pop();
    else if (token === '"' || token === "$(" || (token === "(" && !quoted)) open.push(token);

    if (token === "$(" || (!quoted && /^[\s;&|<>()]$/.test(token))) endWord();
    else if (!quoted && token.startsWith("'")) word.text += token.slice(1, -1);
    else if (token !== '"') {
      word.text += token;
      if (!quoted && !token.startsWith("\\")) word.bare += token;
    }
  }
  endWord();
  return words;
}

export function isScript(word: string): boolean {
  return /\w\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php|ps1|cmd|bat)$/.test(word) && !word.includes("=");
}
