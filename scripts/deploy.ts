import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { print, warn } from "../client/base/output.ts";
import { MANIFEST_FILE } from "../client/serve/manifest.ts";
import { reencryptTenants } from "../client/serve/reencrypt.ts";
import { type GatewaySecrets, secretsOf } from "../client/serve/secrets.ts";
import { messageOf } from "../shared/protocol/errors.ts";
import { buildConsole } from "../workers/console/build.ts";
import { exposedWorkers, inDependencyOrder, queuesOf } from "./deploy-plan.ts";
import { findSecrets, keyMarks, rotationSteps, saveSecrets } from "./deploy-secrets.ts";
import { manifestOf } from "./manifest.ts";
import { buildSandbox } from "./sandbox.ts";
import { askWrangler, runWrangler } from "./wrangler.ts";
import { readWranglerConfigs, type WranglerConfig } from "./wrangler-config.ts";

/** It holds the data, so its secrets are the ones that count. */
const STATE_WORKER = "hookyard-state";

const scratch = mkdtempSync(join(tmpdir(), "hookyard-deploy-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
// The signal ends wrangler, which ends us in good order and takes the secrets file with it.
process.on("SIGINT", () => {});

await new Command("npm run deploy --")
  .description("deploy Hookyard to the Cloudflare account that wrangler is logged in to")
  .option("--dry-run", "bundle and check every Worker, and touch no account")
  .option("--outdir <dir>", "where a dry run keeps its bundles")
  .option("--rotate-key <url>", "also replace the encryption key of the gateway, which answers at this URL")
  .action(main)
  .parseAsync()
  .catch((error) => {
    warn(`error: ${messageOf(error)}`);
    process.exitCode = 1;
  });

async function main(options: { dryRun?: boolean; outdir?: string; rotateKey?: string }): Promise<void> {
  if (options.outdir && !options.dryRun) throw new Error("--outdir goes with --dry-run.");
  if (options.rotateKey && options.dryRun) throw new Error("--rotate-key cannot go with --dry-run.");

  const configs = readWranglerConfigs();
  const [exposed] = exposedWorkers(configs);
  if (exposed)
    throw new Error(`Only the router may be public. Take the route or workers.dev address off ${exposed.file}.`);

  await Promise.all([buildConsole(), buildSandbox()]);
  if (options.dryRun) dryRun(configs, resolve(options.outdir ?? scratch));
  else await deploy(configs, options.rotateKey && new URL(options.rotateKey).origin);
}

/** Leaves a manifest beside the bundles, so that the local launcher can boot exactly what would be uploaded. */
function dryRun(configs: WranglerConfig[], outdir: string): void {
  for (const { name, file } of inDependencyOrder(configs)) {
    print("", `Checking ${name}`);
    runWrangler("deploy", "--config", file, "--dry-run", "--outdir", join(outdir, name));
  }

  const manifest = configs.map((config) => {
    const imported = readdirSync(join(outdir, config.name)).filter((file) => /\.(txt|html|sql|wasm)$/.test(file));
    const modules = ["index.js", ...imported].map((file) => `${config.name}/${file}`);
    return manifestOf(config, modules);
  });
  writeFileSync(join(outdir, MANIFEST_FILE), JSON.stringify(manifest));
}

/** Each step either finds its work done or repeats it harmlessly, so a deploy that broke off is simply run again. */
async function deploy(configs: WranglerConfig[], rotateAt: string | undefined): Promise<void> {
  const listed = askWrangler(/Worker ".*" not found/, "secret", "list", "--name", STATE_WORKER, "--format", "json");
  const found = findSecrets(JSON.parse(listed ?? "[]").map(({ name }: { name: string }) => name));
  const [transition, secrets] = rotateAt ? rotationSteps(found) : [undefined, found];
  const savedIn = saveSecrets(secrets);

  for (const queue of queuesOf(configs)) {
    if (askWrangler(/does not exist/, "queues", "info", queue) === undefined) runWrangler("queues", "create", queue);
  }

  if (transition) upload(configs, transition);
  upload(configs, secrets);
  if (rotateAt) await reencryptTenants(rotateAt, secrets.operatorToken);

  print(
    "",
    "Hookyard is deployed at the last address above.",
    `The operator token and the encryption key are in ${savedIn}. Back it up: the next deploy needs it.`,
  );
}

/** Secrets go up with the code, so that no Worker runs without them for a moment. */
function upload(configs: WranglerConfig[], secrets: GatewaySecrets): void {
  const secretsFile = join(scratch, "secrets.json");
  for (const { name, file } of inDependencyOrder(configs)) {
    const given = { ...secretsOf(name, secrets), ...(name === STATE_WORKER && keyMarks(secrets)) };
    writeFileSync(secretsFile, JSON.stringify(given), { mode: 0o600 });
    print("", `Deploying ${name}`);
    runWrangler("deploy", "--config", file, "--secrets-file", secretsFile);
  }
}
