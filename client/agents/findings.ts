/** Something that is wrong, and what to do about it. */
export interface Problem {
  what: string;
  fix: string;
}

/** One line of `doctor`'s report. Only a problem makes it fail. */
export interface Finding {
  status: "ok" | "note" | "problem";
  what: string;
  fix?: string | undefined;
}

export function ok(what: string): Finding {
  return { status: "ok", what };
}

export function note(what: string, fix?: string): Finding {
  return { status: "note", what, fix };
}

export function problem(what: string, fix: string): Finding {
  return { status: "problem", what, fix };
}

/** A hook that an agent runs itself. */
export function nativeHook(event: string, file: string): Finding {
  return note(`Native and untraced: a ${event} hook in ${file}.`);
}

export function problemLines(findings: readonly Finding[]): string[] {
  return findings.filter(({ status }) => status === "problem").map(({ what, fix }) => `${what} ${fix}`);
}
