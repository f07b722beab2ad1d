import { tryParseJson } from "../../../../shared/util/text.ts";
import { Store } from "./store.ts";

// The browser holds no admin key, only sign-ins: keys that the gateway made for it, and ends on request. They are
// listed where every tab sees them. A tab stays with the one that it began with, and a new tab takes the newest.

const STORAGE_NAME = "hookyard.key";
/** Holds no secret. The browser drops it when it closes, which is how a sign-in that is not remembered ends. */
const STILL_OPEN_COOKIE = "hookyard.open=1";
const MAX_SIGN_INS = 20;

interface SignIn {
  key: string;
  remember: boolean;
}

/** The key in use or, after the gateway refused one, the reason. */
export const credentials = new Store<{ key?: string; refusal?: string }>({});

/** Takes up a sign-in that the browser has, and follows what other tabs do. */
export function resumeSignIn(): void {
  const isStillOpen = document.cookie.split("; ").includes(STILL_OPEN_COOKIE);
  const signIns = stored().filter(({ remember }) => remember || isStillOpen);
  store(signIns);
  use(signIns.find(({ key }) => key === sessionStorage.getItem(STORAGE_NAME))?.key ?? signIns[0]?.key);

  addEventListener("storage", () => {
    const { key } = credentials.value;
    if (key && !storedKeys().includes(key)) use(undefined, "You were signed out in another tab.");
  });
}

export function keepSignIn(signIn: SignIn): void {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API exists only over https
  document.cookie = `${STILL_OPEN_COOKIE}; path=/console; samesite=strict`;
  store([signIn, ...stored()].slice(0, MAX_SIGN_INS));
  use(signIn.key);
}

export function storedKeys(): string[] {
  return stored().map(({ key }) => key);
}

/** Signs this tab out, and every other that uses one of these. */
export function forgetSignIns(keys: string[], refusal?: string): void {
  store(stored().filter(({ key }) => !keys.includes(key)));
  use(undefined, refusal);
}

function use(key: string | undefined, refusal?: string): void {
  if (key) sessionStorage.setItem(STORAGE_NAME, key);
  else sessionStorage.removeItem(STORAGE_NAME);
  credentials.set({ key, refusal });
}

function stored(): SignIn[] {
  const value = tryParseJson(localStorage.getItem(STORAGE_NAME) ?? "");
  return Array.isArray(value) ? value : [];
}

function store(signIns: SignIn[]): void {
  if (signIns.length > 0) localStorage.setItem(STORAGE_NAME, JSON.stringify(signIns));
  else localStorage.removeItem(STORAGE_NAME);
}
