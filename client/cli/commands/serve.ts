import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { Api, ApiError } from "../../base/api.ts";
import { readFileIfPresent, writePrivateFile } from "../../base/files.ts";
import { importOrAdvise } from "../../base/optional-import.ts";
import { print, warn } from "../../base/output.ts";
import { homePath, profilePath, readSavedProfile, saveProfile } from "../../base/profile.ts";
import { quote } from "../../base/quote.ts";
import type { LocalGateway } from "../../serve/gateway.ts";
import { collect, integerBetween } from "../input.ts";
import { signInLink } from "./console.ts";

interface ServeOptions {
  port: number;
  host: string;
  data?: string;
  allowNetwork?: string[];
  behindProxy?: boolean;
  rotateKey?: boolean;
}

/** One Ctrl+C under npm arrives twice: from the terminal, and passed on by npm. */
const REPEATED_SIGNAL_MS = 500;

/** Whoever started us through npm may not have the command on their PATH. */
const HOOKYARD = process.env.npm_execpath ? "npx hookyard" : "hookyard";

const NO_RUNTIME = `This package has no gateway. Install "hookyard" in place of "hookyard-client": it has every command.`;

const REFUSED_KEY = [
  "That key was revoked, or its tenant deleted.",
  "Put another admin key in its file, or delete the file to get a new tenant, and start again.",
];

const HELP = `
The data folder, which only its user can open, holds:
  encryption-key  the key without which no tenant's configuration can be read
  retired-keys    the keys before it, after --rotate-key
  operator-token  creates tenants, unless HOOKYARD_OPERATOR_TOKEN gives one
  admin-key       the first tenant's admin key
  objects/        a SQLite database for each Durable Object

NODE_EXTRA_CA_CERTS names a PEM file, for hooks whose certificates come from a
private authority.`;

export function register(program: Command): void {
  program
    .command("serve")
    .description("run a gateway on this machine")
    .option("--port <port>", "the port to listen on", integerBetween(0, 65_535), 8787)
    .option("--host <host>", "the address to listen on", "127.0.0.1")
    .option("--data <dir>", "where to keep the gateway's data (default: ~/.hookyard/data)")
    .option("--allow-network <cidr>", "let hooks reach this private range (repeatable)", collect)
    .option("--behind-proxy", "keep newly saved URLs off loopback, even if the reverse proxy leaves no sign")
    .option("--rotate-key", "first replace the encryption key, and encrypt what is stored with the new one")
    .addHelpText("after", HELP)
    .action(serve);
}

async function serve({ data = homePath("data"), ...options }: ServeOptions): Promise<void> {
  const interrupted = firstSignal();

  const { startLocalGateway } = await importOrAdvise(import("../../serve/gateway.ts"), NO_RUNTIME);
  const dataDir = resolve(data);
  const operatorToken = process.env.HOOKYARD_OPERATOR_TOKEN || undefined;
  const gateway = await startLocalGateway({ ...options, dataDir, operatorToken, log: warn });

  try {
    if (options.rotateKey) print("The encryption key was replaced. Earlier backups still open with the old one.");
    await welcome(gateway, dataDir);
    const crash = await Promise.race([interrupted, gateway.ended]);
    if (crash) throw new Error(`The Workers runtime ended (${crash}). Stored data is safe; start the gateway again.`);
  } finally {
    await gateway.stop();
  }
}

/** A later signal ends the process at once. */
function firstSignal(): Promise<undefined> {
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  return new Promise((resolve) => {
    const onSignal = (): void => {
      resolve(undefined);
      setTimeout(stopListening, REPEATED_SIGNAL_MS).unref();
    };
    const stopListening = (): void => {
      for (const signal of signals) process.off(signal, onSignal);
    };
    for (const signal of signals) process.on(signal, onSignal);
  });
}

/** Makes a tenant the first time, points the other commands at it, and says what to do next. */
async function welcome({ url, operatorToken }: LocalGateway, dataDir: string): Promise<void> {
  const operator = new Api({ url, key: operatorToken });
  await operator.get("/healthz");
  // Listing opens every tenant's database, which a disk that fills later would not allow. The gateway logs a failure.
  await operator.list("/v1/tenants").catch(() => {});

  const keyFile = join(dataDir, "admin-key");
  const savedKey = readFileIfPresent(keyFile)?.trim();
  const key = savedKey ?? (await createTenant(operator, keyFile));

  const link = await signInLink(new Api({ url, key })).catch(ignoreRefusal);
  // A service's output ends up in logs.
  const showsLink = link !== undefined && (savedKey === undefined || process.stdout.isTTY);

  const loggedIn = readSavedProfile()?.savedBy === "login";
  if (!loggedIn) saveProfile({ url, key }, "serve");

  print(
    `Hookyard is listening on ${url}`,
    `  Data:     ${dataDir}`,
    `  Key:      ${keyFile}`,
    `  Console:  ${showsLink ? link : `${url}/console/ ("${HOOKYARD} console" prints a sign-in link)`}`,
    ...(link ? [] : ["", ...REFUSED_KEY]),
    ...(loggedIn
      ? ["", `Commands keep the login in ${profilePath()}. HOOKYARD_URL and HOOKYARD_KEY override it.`]
      : []),
    ...(savedKey ? [] : firstSteps()),
  );
}

function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof ApiError && error.status < 500)) throw error;
}

async function createTenant(operator: Api, keyFile: string): Promise<string> {
  const { adminKey } = await operator.post("/v1/tenants", { json: { name: "local" } });
  writePrivateFile(keyFile, `${adminKey}\n`);
  return adminKey;
}

function firstSteps(): string[] {
  // The package's root is the folder above the built CLI.
  const root = fileURLToPath(new URL("..", import.meta.url));
  // The other terminal can be expected in this folder only if it is the checkout.
  const example = quote(join(relative(process.cwd(), root) && root, "examples/policy/force-push.json"));

  return [
    "",
    "To see a first denial, run these in another terminal:",
    `  ${HOOKYARD} packs add starter`,
    `  ${HOOKYARD} send ${example}`,
  ];
}
