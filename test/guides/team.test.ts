import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { sharedGateway } from "../support/gateway.ts";
import { followGuide } from "../support/guides.ts";
import { scratchDir } from "../support/scratch.ts";
import { devicesIn } from "../support/supervised.ts";
import { newHome, STAND_IN_AGENT, standInManager } from "../support/team.ts";

it("team.md", async () => {
  const tenant = await sharedGateway().tenant();
  const [home, mail] = [newHome(), scratchDir()];
  const settings = readFileSync(join(home, ".claude/settings.json"), "utf8");
  const tokenOf = (name) => `"$(cut -d' ' -f4 ${mail}/${name})"`;
  const url = { "https://hooks.example.com": tenant.url };

  const printed = await followGuide(
    "docs/guides/team.md",
    {
      home: scratchDir(),
      replace: {
        ...url,
        "hookyard login": `echo ${tenant.adminKey} | hookyard login`,
        "hookyard invite ada": `hookyard invite ada | tee ${mail}/ada`,
        "--expires 90d": `--expires 90d > ${mail}/ci`,
      },
    },
    {
      ada: {
        home,
        replace: {
          ...url,
          "hookyard join": `export PATH=${standInManager().bin}:$PATH; echo y | hookyard join`,
          TOKEN: tokenOf("ada"),
        },
      },
      ci: {
        home: scratchDir(),
        replace: {
          ...url,
          "hookyard run": `HOOKYARD_INVITE=${tokenOf("ci")} hookyard run`,
          'claude -p "Fix the failing test"': `${STAND_IN_AGENT.join(" ")} "npm test" "./deploy production"`,
        },
      },
    },
  );

  expect(printed).toContain("npm test: ran\n./deploy production: denied\n");
  expect(await tenant.api.list("/v1/devices")).toEqual([]);
  expect(readFileSync(join(home, ".claude/settings.json"), "utf8")).toBe(settings);
  expect(devicesIn(home)).toEqual([]);
  expect(printed).toContain("Removed the service");
});
