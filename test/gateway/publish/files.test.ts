import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { digestOfPiece } from "../../../shared/protocol/publication.ts";
import { alteredWorkers } from "../../support/altered-workers.ts";
import { sharedGateway, startGateway } from "../../support/gateway.ts";
import { policyFolder, publisherOf } from "../../support/policy-folder.ts";

it("gives no tenant another's piece, or word that it exists", async () => {
  const [owner, stranger] = await Promise.all([sharedGateway().tenant(), sharedGateway().tenant()]);
  const piece = Buffer.from("only the owner knows");
  const [digests, pieces] = [[digestOfPiece(piece)], [piece.toString("base64")]];
  await owner.api.post("/v1/files", { pieces });
  expect(await owner.api.post("/v1/files/read", { digests })).toEqual({ pieces });
  expect(await stranger.api.post("/v1/files/read", { digests })).toEqual({ pieces: [] });
  expect(await stranger.api.post("/v1/files/missing", { digests })).toEqual({ digests });
});

it("forgets the oldest files when it is full, never those in force, and erases all with their tenant", async () => {
  const workersDir = alteredWorkers((source) =>
    source.replace(/(\bmaxBytes ?= ?)\w+(?=[;\s\w=[`"/,.*-]*CREATE TABLE pieces)/, "$1250000"),
  );
  const gateway = await startGateway({ workersDir });
  onTestFinished(gateway.stop);
  const [tenant, kept] = await Promise.all([gateway.tenant(), gateway.tenant()]);
  const admin = publisherOf(tenant);
  const apply = (name: string, mark: string) =>
    admin.cli("apply", policyFolder("no", { data: mark.repeat(100_000 / mark.length) }).dir, "--name", name);

  await apply("a", "oldest");
  await apply("a", "erased-file");
  await apply("b", "newest");
  expect((await admin.cli("rollback", "2")).stderr).toContain("does not have all of that version's files");
  expect((await apply("c", "too-much")).stderr).toContain("together");

  await kept.api.post("/v1/files", { pieces: [btoa("kept-file")] });
  await gateway.operator.delete(`/v1/tenants/${tenant.id}`);
  await gateway.stop();
  const files = readdirSync(gateway.dataDir, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const disk = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect([disk.includes("kept-file"), disk.includes("erased-file")]).toEqual([true, false]);
});
