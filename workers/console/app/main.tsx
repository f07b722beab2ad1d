import { render } from "preact";
import { followLinks } from "./lib/router.ts";
import { resumeSignIn } from "./lib/sign-ins.ts";
import { App } from "./shell/app.tsx";
import { signInFromLink } from "./shell/sign-in.tsx";
import { applySavedTheme } from "./shell/theme.tsx";
import { ignoreDoubleClicks } from "./ui/action.ts";

// A sign-in link that is pasted into an open console changes only the fragment, and loads nothing.
addEventListener("hashchange", signInFromLink);

applySavedTheme();
resumeSignIn();
followLinks();
ignoreDoubleClicks();
void signInFromLink().then(() => render(<App />, document.body));
