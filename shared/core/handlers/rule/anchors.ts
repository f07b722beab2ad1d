import type { SessionFacts } from "../../../protocol/session.ts";
import { Lru } from "../../../util/lru.ts";
import { normalizePath, pathWithin } from "../../match/glob.ts";
import type { Places } from "../../match/shell/index.ts";
import { type Truth, UNSURE, YES } from "./truth.ts";

/** A directory at which a glob may start, as its names in lower case. */
export interface Anchor {
  names: string[];
  truth: Truth;
}

export interface Anchors {
  places: Places;
  /** What `./` may be. */
  projects: Anchor[];
  /** What `~/` may be, for a given path. */
  homes(path: string): Anchor[];
  /** The event names no directory at all, so the project could be anywhere. */
  isAdrift: boolean;
}

const HOME_DIRECTORY = /^(?:(?:\/[a-z])?\/(?:home|users)\/[^/]+|\/root)(?=\/|$)/i;
/** For an event that does not say where it happens. */
const SOME_HOME = "/home/user";
const SOME_PROJECT = "/project";
const MAX_PROJECT_DEPTH = 16;

/** A session sends the same directories with every event. Counted in their characters. */
const recent = new Lru<string, Anchors>(100_000);

export function anchorsOf(facts: SessionFacts, eventCwd: string | undefined): Anchors {
  const key = JSON.stringify([facts.projectRoot, facts.home, eventCwd]);
  const known = recent.get(key);
  if (known) return known;

  const anchors = findAnchors(facts, eventCwd);
  recent.set(key, anchors, key.length * anchors.projects.length);
  return anchors;
}

function findAnchors(facts: SessionFacts, eventCwd: string | undefined): Anchors {
  const projectRoot = facts.projectRoot === undefined ? undefined : normalizePath(facts.projectRoot);
  const cwd = eventCwd ? normalizePath(eventCwd) : (projectRoot ?? SOME_PROJECT);
  const home = facts.home ? normalizePath(facts.home) : (HOME_DIRECTORY.exec(cwd)?.[0] ?? SOME_HOME);
  const homes = [anchorAt(home, YES)];

  return {
    places: { cwd, home, projectRoot },
    projects: projectsOf(projectRoot, cwd, home),
    homes: (path) => {
      const other = facts.home ? undefined : HOME_DIRECTORY.exec(path)?.[0];
      return other ? [...homes, anchorAt(other, YES)] : homes;
    },
    isAdrift: !eventCwd && projectRoot === undefined,
  };
}

/** Without a root, the working directory is in the project, and the directories between it and home may be. */
function projectsOf(projectRoot: string | undefined, cwd: string, home: string): Anchor[] {
  // A session that starts in the home directory does not make all of it a project.
  const isProject = (directory: string): boolean => pathWithin(directory, home) === undefined;
  const root = projectRoot ?? cwd;
  const nearest = anchorAt(root, isProject(root) ? YES : UNSURE);
  if (projectRoot !== undefined) return [nearest];

  const parents = nearest.names
    .slice(1, MAX_PROJECT_DEPTH)
    .map((_, index) => normalizePath(cwd.split("/", index + 2).join("/")));
  return [nearest, ...parents.filter(isProject).map((parent) => anchorAt(parent, UNSURE))];
}

function anchorAt(directory: string, truth: Truth): Anchor {
  return { names: directory.toLowerCase().split("/").filter(Boolean), truth };
}
