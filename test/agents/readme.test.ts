import { expect, it, onTestFinished } from "vitest";
import { startServe } from "../support/gateway.ts";
import { builtCheckout, followGuide } from "../support/guides.ts";
import { Machine } from "./support/machine.ts";
import { bash, runTurn } from "./support/session.ts";

it("stops a real agent after the README's steps", async () => {
  const machine = new Machine();
  const { stop } = await startServe({ home: machine.dir });
  onTestFinished(stop);
  await followGuide("README.md", { home: machine.dir, ...builtCheckout() });

  machine.write("bin/git", '#!/bin/sh\necho "stand-in for git $1"\n');
  const git = (args) => bash(`${machine.path("bin/git")} ${args}`);
  const { toolResults } = await runTurn(machine, [git("push --force"), git("push")]);
  expect(toolResults).toEqual([expect.stringContaining("A force push can erase"), "stand-in for git push"]);
});
