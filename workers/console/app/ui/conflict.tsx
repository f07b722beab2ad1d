import type { VNode } from "preact";
import type { ChangesSince } from "../../../../shared/protocol/version.ts";
import { Changes } from "./changes.tsx";
import { RelativeTime } from "./time.tsx";

/** What someone else did to the item that the user was about to change. */
export function MissedChanges({ missed: { changes, versions } }: { missed: ChangesSince }): VNode {
  const authors = new Set(versions.map(({ keyName, keyId }) => keyName ?? keyId));
  return (
    <>
      <p class="strong">This was changed after you opened it.</p>
      {versions[0] ? (
        <>
          <p>
            By {[...authors].join(", ")}, <RelativeTime at={versions[0].at} />:
          </p>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
          <section class="missed-changes" aria-label="What was changed" tabIndex={0}>
            <Changes changes={changes} />
          </section>
        </>
      ) : (
        <p>The history does not reach back far enough to show how.</p>
      )}
    </>
  );
}
