import { escapeRegex, type Span } from "../../util/text.ts";

export interface Credential extends Span {
  /** Such as `aws-access-key` or `private-key`. */
  kind: string;
}

interface Format {
  kind: string;
  /** The fixed texts that one can begin with. */
  starts: string[];
  /**
   * What follows the start. If it has a group, only that is secret, and it ends the match. To keep the search linear,
   * a pattern either gives up within a short way, or takes all that it has read and leaves the decision to `confirm`.
   */
  rest: RegExp;
  confirm?(secret: string): boolean;
  /** The start may be the end of a longer word. */
  midWord?: boolean;
}

/** In a URL, these stand for a password: `$PASS`, `{{ pass }}`, `<password>`, `%s`, `****`, `[redacted]`. */
const PLACEHOLDER = /^(?:\$[A-Z_]+$|\$[{(]|#?\{|[<[]|%s$|%\(|\*+$)/;

const PRIVATE_KEY = "private-key";

const FORMATS: Format[] = [
  { kind: "hookyard-key", starts: ["hy_"], rest: /[0-9a-f]{28}_[0-9a-f]{48}/y, midWord: true },
  { kind: PRIVATE_KEY, starts: ["PRIVATE KEY"], rest: /(?<=BEGIN [A-Z0-9 ]{11,30})(?: BLOCK)? ?-{4,5}/y },
  {
    kind: "jwt",
    starts: ["eyJ"],
    rest: /[\w-]+(?:\.\.?[\w-]+){0,4}/y,
    confirm: (token) => /^[\w-]{12,}\.[\w-]*\.[\w-]/.test(token),
  },
  {
    kind: "url-password",
    starts: ["://", ":\\/\\/"],
    rest: /[\w.%+~@-]{0,128}:([^\s/\\"'`,]{1,256})(?=@[\w[$])/y,
    confirm: (password) => !PLACEHOLDER.test(password),
    midWord: true,
  },
  {
    kind: "authorization",
    starts: ["Bearer ", "Basic "],
    rest: /([\w.~+/=-]{20,4096})/y,
    confirm: (token) => /\d/.test(token) && !/^[a-z\d-]*-[a-z]{4,}-/i.test(token),
  },

  { kind: "aws-access-key", starts: ["AKIA", "ASIA", "ABIA", "ACCA"], rest: /[A-Z0-9]{16}(?![A-Za-z0-9])/y },
  {
    kind: "aws-secret-key",
    starts: ["secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey", "aws_session_token", "SessionToken"],
    rest: /[\\"' ]{0,8}[:= ][\\"' ]{0,8}((?:[A-Za-z0-9+/=]|\\\/){40,4096})/y,
    midWord: true,
  },
  { kind: "azure-key", starts: ["AccountKey=", "SharedAccessKey="], rest: /([A-Za-z0-9+/]{40,88}={0,2})/y },
  { kind: "google-api-key", starts: ["AIza"], rest: /[\w-]{35}/y },
  { kind: "google-token", starts: ["ya29.", "GOCSPX-"], rest: /[\w.-]{23,2048}[\w-]/y },
  { kind: "digitalocean-token", starts: ["dop_v1_", "doo_v1_", "dor_v1_"], rest: /[0-9a-f]{64}/y },
  { kind: "vault-token", starts: ["hvs.", "hvb."], rest: /[\w-]{24,512}/y, confirm: (token) => /\d/.test(token) },

  { kind: "github-token", starts: ["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], rest: /[A-Za-z0-9]{30,255}/y },
  { kind: "github-token", starts: ["github_pat_"], rest: /\w{50,255}/y },
  { kind: "gitlab-token", starts: ["glpat-", "glrt-", "gldt-", "glptt-"], rest: /[\w.-]{19,255}[\w-]/y },
  { kind: "npm-token", starts: ["npm_"], rest: /[A-Za-z0-9]{36,255}/y },
  { kind: "pypi-token", starts: ["pypi-AgE"], rest: /[\w-]{50,1024}/y },
  { kind: "docker-token", starts: ["dckr_pat_", "dckr_oat_"], rest: /[\w-]{24,255}/y },

  { kind: "anthropic-key", starts: ["sk-ant-"], rest: /[\w-]{20,255}/y },
  { kind: "openai-key", starts: ["sk-proj-", "sk-svcacct-", "sk-admin-"], rest: /[\w-]{20,255}/y },
  { kind: "openai-key", starts: ["sk-"], rest: /[A-Za-z0-9]{32,255}/y },
  { kind: "openrouter-key", starts: ["sk-or-v1-"], rest: /[0-9a-f]{64}/y },
  { kind: "hugging-face-token", starts: ["hf_"], rest: /[A-Za-z0-9]{34,255}/y },
  { kind: "groq-key", starts: ["gsk_"], rest: /[A-Za-z0-9]{48,255}/y },

  { kind: "stripe-key", starts: ["sk_live_", "sk_test_", "rk_live_", "rk_test_"], rest: /[A-Za-z0-9]{16,255}/y },
  { kind: "webhook-secret", starts: ["whsec_"], rest: /[A-Za-z0-9+/]{24,255}={0,2}/y },
  { kind: "slack-token", starts: ["xoxb-", "xoxp-", "xoxa-", "xoxe-", "xoxs-", "xapp-"], rest: /\d[\w-]{10,255}/y },
  { kind: "slack-webhook", starts: ["hooks.slack.com/"], rest: /[a-z]{8,9}\/([A-Z][A-Za-z0-9/]{20,128})/y },
  { kind: "discord-webhook", starts: ["discord.com/api/webhooks/"], rest: /\d{1,24}\/([\w-]{40,128})/y },
  { kind: "sendgrid-key", starts: ["SG."], rest: /[\w-]{22}\.[\w-]{43}/y },
  { kind: "shopify-token", starts: ["shpat_", "shpss_", "shpca_"], rest: /[0-9a-fA-F]{32}/y },
  { kind: "atlassian-token", starts: ["ATATT3"], rest: /[\w=-]{100,512}/y },
  { kind: "linear-key", starts: ["lin_api_"], rest: /[A-Za-z0-9]{40}/y },
  { kind: "age-key", starts: ["AGE-SECRET-KEY-1"], rest: /[A-Z0-9]{58}/y },
];

const BY_START = new Map(FORMATS.flatMap((format) => format.starts.map((start) => [start, format])));
const LONGEST_FIRST = [...BY_START.keys()].sort((a, b) => b.length - a.length);
const STARTS = new RegExp(LONGEST_FIRST.map(escapeRegex).join("|"), "g");

/** Not inside a word. An escape before it counts as a gap: JSON's `\n` and `\u003d`, a URL's `%3D`, a terminal's colour. */
const WORD_START = /(?<![A-Za-z0-9\\])|(?<=\\\\|\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]{0,12}[mK])/y;

/**
 * The credentials of well-known formats in a text, in order and in linear time. The text may be JSON, escaped any number
 * of times: a span holds no quote and splits no escape, so JSON stays valid when it is replaced.
 */
export function findCredentials(text: string): Credential[] {
  const found: Credential[] = [];

  STARTS.lastIndex = 0;
  for (let hit = STARTS.exec(text); hit; hit = STARTS.exec(text)) {
    const { kind, rest, confirm, midWord } = BY_START.get(hit[0]) as Format;
    rest.lastIndex = STARTS.lastIndex;
    WORD_START.lastIndex = hit.index;
    const match = (midWord || WORD_START.test(text)) && rest.exec(text);
    if (!match) continue;

    const end = rest.lastIndex;
    const start = match[1] === undefined ? hit.index : end - match[1].length;
    if (kind === PRIVATE_KEY) {
      for (const lines of keyLines(text, end)) found.push({ kind, ...lines });
      STARTS.lastIndex = Math.max(end, found.at(-1)?.end ?? 0);
    } else if (confirm?.(text.slice(start, end)) ?? true) {
      found.push({ kind, start, end });
      STARTS.lastIndex = end;
    } else if (match[1] === undefined) STARTS.lastIndex = end;
  }
  return found;
}

/** A run of base64, and otherwise the marker that ends a key, or one escape. */
const KEY_PIECE = /((?:[A-Za-z0-9+/=]|\\\/){1,4096})|-{4} ?(?:END|BEGIN)|\\+(?:u[0-9a-fA-F]{4}|[nrt])?/g;
/** Shorter than a full line of any key. */
const KEY_LINE_CHARS = 40;
/** Room for the headers of an encrypted key, or for what a tool puts before each line. */
const KEY_GAP_CHARS = 160;

/** The base64 after a private key's first line. It may be numbered, part of a diff, or a string for each line. */
function keyLines(text: string, from: number): Span[] {
  const spans: Span[] = [];
  const add = (start: number, end: number): void => {
    const last = spans.at(-1);
    if (last && /^(?:\s|\\+[nr])*$/.test(text.slice(last.end, start))) last.end = end;
    else spans.push({ start, end });
  };

  let short: Span[] = [];
  KEY_PIECE.lastIndex = from;
  for (let piece = KEY_PIECE.exec(text); piece; piece = KEY_PIECE.exec(text)) {
    if (piece.index > (spans.at(-1)?.end ?? from) + KEY_GAP_CHARS || piece[0].startsWith("-")) break;
    if (piece[1] === undefined) continue;

    const span = { start: piece.index, end: KEY_PIECE.lastIndex };
    if (piece[1].length >= KEY_LINE_CHARS) {
      add(span.start, span.end);
      short = [];
    } else if (isWholeLine(text, span)) short.push(span);
  }

  // The last line is short, and so is one that was cut off.
  if (short[0] && (spans.length > 0 || short[0].end - short[0].start >= 16)) add(short[0].start, short[0].end);
  return spans;
}

function isWholeLine(text: string, { start, end }: Span): boolean {
  const startsLine =
    /(?:[\s"'→:-]|\\[nt])$/.test(text.slice(start - 2, start)) && !/^[\d+]*$/.test(text.slice(start, end));
  return startsLine && /^(?:$|[\r\n]|\\+[nr]|\\*"[^:]| ?-{4})/.test(text.slice(end, end + 12));
}
