import { join } from "node:path";
import { quote } from "../../base/quote.ts";
import type { Confiner } from "./confinement.ts";

const SCRATCH = "/tmp";

/** Not the whole of `/usr`, since containers keep their application in `/usr/src`. */
const SYSTEM = [
  ...["", "/usr", "/usr/local"].flatMap((top) =>
    ["bin", "sbin", "lib", "lib64", "libexec", "share"].map((name) => `${top}/${name}`),
  ),
  ...["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/nix/store"],
];

/** The command gets namespaces of its own, and a root in which nothing exists but what is named here. */
export const bubblewrap: Confiner = {
  program: "bwrap",
  advice: "Install the package bubblewrap.",
  path: ["/usr/local/bin", "/usr/bin", "/bin"],

  script(program, { words, readable, links }) {
    const options = [
      ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"],
      ["--proc", "/proc", "--dev", "/dev", "--tmpfs", SCRATCH, "--chdir", SCRATCH],
      ["--setenv", "HOME", SCRATCH, "--setenv", "TMPDIR", SCRATCH],
      ...[...SYSTEM, ...readable].map((path) => ["--ro-bind-try", path, path]),
      // A script that lies in the machine's own /tmp is in its place already.
      ...links.flatMap(({ name, target }) =>
        join(SCRATCH, name) === target ? [] : ["--symlink", target, join(SCRATCH, name)],
      ),
      ["--remount-ro", "/dev", "--remount-ro", "/"],
    ];
    return `exec ${[program, ...options.flat(), "--", ...words].map(quote).join(" ")}`;
  },
};
