import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { quote } from "../../base/quote.ts";
import type { Confiner } from "./confinement.ts";

/** Not the whole of `/System`, under which every user's files appear again, nor Homebrew's `etc` and `var`. */
const SYSTEM = [
  ...["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share"],
  ...["/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Frameworks"],
  ...["/Library/Apple", "/Library/Developer/CommandLineTools", "/Applications/Xcode.app", "/nix/store"],
  ...["/private/var/select", "/private/var/db/dyld", "/private/var/db/timezone"],
  ...["/opt/homebrew", "/usr/local"].flatMap((top) =>
    ["bin", "Cellar", "lib", "opt", "share"].map((name) => `${top}/${name}`),
  ),
];

/** Not all of them, since `kern.procargs2` gives another process's environment. */
const SYSCTL_PREFIXES = [
  "hw.",
  "machdep.cpu.",
  "kern.os",
  "kern.argmax",
  "kern.hostname",
  "kern.maxfiles",
  "kern.maxproc",
  "kern.secure_kernel",
  "kern.usrstack",
  "kern.version",
  "sysctl.proc_",
];

/** Paths come in as parameters, so that none is read as part of the profile. */
function profileFor(parameters: readonly string[]): string {
  const each = (filter: string, values: readonly string[]): string =>
    values.map((value) => `(${filter} "${value}")`).join(" ");
  const own = parameters.map((name) => `(subpath (param "${name}"))`).join(" ");
  return `(version 1)
(deny default)
(allow process-fork)
(allow process-exec)
; The default leaves this one open, and it too gives another process's environment.
(deny process-info*)
(allow process-info* (target self))
(allow process-info* (target same-sandbox))
(allow signal (target same-sandbox))
(allow sysctl-read ${each("sysctl-name-prefix", SYSCTL_PREFIXES)})
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* ${each("literal", ["/", "/dev/random", "/dev/urandom", "/dev/zero"])})
(allow file-read* file-map-executable ${each("subpath", SYSTEM)} ${own})
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read* file-write* (subpath (param "SCRATCH")))`;
}

/** The command sees the machine's own tree, and a profile refuses it all but what is named here. */
export const seatbelt: Confiner = {
  program: "sandbox-exec",
  advice: "It is part of macOS, in /usr/bin.",
  // The python3 in /usr/bin is a stub, which needs the user's cache folder to find that of the developer tools.
  path: [
    ...["/opt/homebrew/bin", "/usr/local/bin"],
    ...["/Library/Developer/CommandLineTools/usr/bin", "/Applications/Xcode.app/Contents/Developer/usr/bin"],
    ...["/usr/bin", "/bin"],
  ],

  script(program, { words, readable, links }) {
    // A profile is matched against paths with their links resolved.
    const paths = readable.filter(existsSync).map((path) => realpathSync(path));
    const definitions = paths.flatMap((path, index) => ["-D", `READ_${index}=${path}`]);
    const args = [...definitions, "-p", profileFor(paths.map((_, index) => `READ_${index}`)), "--", ...words];
    return [
      "HOME=$(/usr/bin/mktemp -d /private/tmp/hookyard-scratch.XXXXXXXX) || exit 1",
      `trap '/bin/rm -rf "$HOME"' EXIT; trap 'exit 143' TERM`,
      // Homebrew's Node does not start if it may not read OpenSSL's settings.
      'export HOME TMPDIR="$HOME" OPENSSL_CONF=/dev/null; cd "$HOME" || exit 1',
      ...links.map(
        ({ name, target }) =>
          `/bin/mkdir -p ${quote(`./${dirname(name)}`)} && /bin/ln -s ${quote(target)} ${quote(`./${name}`)}`,
      ),
      `${quote(program)} -D SCRATCH="$HOME" ${args.map(quote).join(" ")}`,
    ].join("\n");
  },
};
