import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { findCredentials } from "../../shared/core/match/credentials.ts";
import { scrubberOf } from "../../shared/core/privacy/scrub.ts";
import { KEY_LINES, PEM, PEM_LINES, TOKENS } from "../support/credentials.ts";

const scrub = (text, maxChars = 64_000) => scrubberOf([])(text, maxChars);
const scrubbed = (value) => JSON.parse(scrub(JSON.stringify(value)));

it("shows no part of a secret, wherever the text is cut", () => {
  const secret = fc.string({ unit: fc.constantFrom(..."AB$*("), minLength: 6, maxLength: 30 });
  const filler = fc.string({ unit: fc.constantFrom(..."xy "), minLength: 1 });
  const property = fc.property(fc.array(fc.tuple(filler, secret)), fc.nat(200), (parts, maxChars) => {
    const shown = scrubberOf(parts.map(([, value]) => value))(parts.flat().join(""), maxChars);
    expect(shown.length).toBeLessThanOrEqual(maxChars);
    expect(
      parts
        .map(([text]) => `${text}[redacted]`)
        .join("")
        .startsWith(shown),
    ).toBe(true);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

it("leaves text alone that only starts like a secret", () => {
  expect(scrubberOf(["sk-test-0123456789"])("sk-test-01234 and sk-test-0123456789.", 100)).toBe(
    "sk-test-01234 and [redacted].",
  );
});

it("gives up on text that is all near misses, and shows none of the rest", () => {
  const secret = `${"=".repeat(16_000)}!`;
  expect(scrubberOf([secret])("=".repeat(40_000) + secret, 64_000).length).toBeLessThan(1000);
});

it("keeps JSON valid, whatever part of it a secret happens to be", () => {
  const property = fc.property(fc.json(), fc.nat(), fc.integer({ min: 6, max: 20 }), (value, at, length) => {
    const json = `{"a":${value},"b":12345678,"c":"line\\nand \\u00e9 \\\\ more"}`;
    const secret = json.substr(at % (json.length - length), length);
    expect(() => JSON.parse(scrubberOf([secret])(json, 64_000))).not.toThrow();
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});

describe("credentials", () => {
  it.each(Object.entries(TOKENS))("finds a %s, also after an escape", (kind, token) => {
    expect(findCredentials(`use ${token}.`)).toEqual([{ kind, start: 4, end: 4 + token.length }]);
    const nested = (text) => ({ inner: JSON.stringify({ text: `a\n${text}\n` }) });
    expect(scrubbed(nested(token))).toEqual(nested("[redacted]"));
  });

  it.each([
    ["postgres://app:s3cr@t!@db.internal/app", "postgres://app:[redacted]@db.internal/app"],
    ["redis://:hunter2@cache:6379", "redis://:[redacted]@cache:6379"],
    [`aws_secret_access_key = ${"Ab1/".repeat(10)}`, "aws_secret_access_key = [redacted]"],
    [`Authorization: Bearer ${"f00d".repeat(8)}`, "Authorization: Bearer [redacted]"],
    [PEM, `${PEM_LINES[0]}\n[redacted]\n${PEM_LINES.at(-1)}`],
  ])("masks only the secret part of case %#", (text, expected) => {
    expect(scrubbed({ text })).toEqual({ text: expected });
  });

  it.each([
    ["numbered", PEM_LINES.map((line, index) => `${index + 1}\t${line}`).join("\n")],
    ["in a patch", PEM_LINES.map((line) => `+${line}`)],
    ["with Windows line ends", PEM_LINES.join("\r\n")],
    ["in a service account's file", JSON.stringify({ private_key: PEM })],
    ["without its end", PEM_LINES.slice(0, -1).join("\n")],
  ])("masks a private key that is %s", (_, key) => {
    const shown = JSON.stringify(scrubbed({ key, after: "kept" }));
    for (const line of KEY_LINES) expect(shown).not.toContain(line.slice(2, 14));
    expect(shown).toContain('"after":"kept"');
  });

  it("shows no part of one, wherever the text is cut", () => {
    const text = JSON.stringify({
      command: "cat .env",
      stdout: `A="two\nlines"\n${PEM} ${Object.values(TOKENS).join(" ")}`,
    });
    const whole = scrub(text);
    expect(whole).not.toContain("lines");
    for (let cut = 0; cut < text.length; cut++) expect(whole.startsWith(scrub(text, cut))).toBe(true);
  });

  it.each([
    "pip install sk-learn-compatible-estimators-for-everyone; task-0123456789abcdef0123456789abcdef",
    `if (pem.startsWith("${PEM_LINES[0]}")) return parse(pem);\nelse\nthrow error;`,
    "https://example.com:8443/a@b ssh://git@example.com:22/x postgres://app:$PASSWORD@db",
    "Basic internationalization support, Bearer authentication-scheme-2",
    "const key = process.env.API_KEY;\nPORT=3000\nMAX_TOKEN=4096\nAPI_KEY=$1\nSECRET_KEY=os.getenv('K')",
    'load_dotenv(".env")\nretries = 3\nconnect(host=host)',
    "npm_config_registry hf_hub_download eyJhbGciOiJIUzI1NiJ9",
  ])("leaves ordinary text alone: %j", (content) => {
    const event = { tool_input: { file_path: "/app/notes.md", content } };
    expect(scrubbed(event)).toEqual(event);
  });
});

describe("environment files", () => {
  const file = (a, b, c) => `# Settings\nHOST=${a}\r\nexport name = ${b}\n\nEMPTY=\n# OLD=${c}\n`;
  const [plain, hidden] = [file("db.internal", '"two\nlines"', "a b#c"), file(...Array(3).fill("[redacted]"))];

  it.each([
    ["read", (content) => ({ tool_input: { file_path: "/app/.env" }, tool_response: { file: { content } } })],
    ["written", (content) => ({ tool_input: { content, file_path: "C:\\app\\.env.local" } })],
    ["printed", (stdout) => ({ tool_input: { command: "cat deploy/prod.env" }, tool_response: { stdout } })],
    ["written by a shell", (text) => ({ tool_input: { command: `cat > .env <<EOF\n${text}EOF` } })],
    ["in a server's JSON", (text) => ({ input: '{"path":".env"}', output: JSON.stringify({ text }) })],
  ])("masks every value of one that is %s", (_, event) => {
    expect(scrubbed(event(plain))).toEqual(event(hidden));
  });

  it.each([
    [(value) => ({ file_path: ".env", old_string: value, new_string: `A=${value}`, lines: [`-A=${value}`] })],
    [(value) => ({ command: `echo "HOST=${value}" >> .env && DEBUG=${value} make deploy` })],
    [(value) => ({ command: "grep HOST .env | cut -d= -f2", stdout: `${value}\n` })],
    [(value) => ({ command: "grep -rn HOST .", stdout: `./.env:3:HOST=${value}\n` })],
    [(value) => ({ file_path: ".env", content: `     1→HOST=${value}\n     2\tPORT=${value}` })],
    [(value) => ({ prompt: `Why does my .env fail?\nHOST=${value}\nThanks` })],
    [(value) => ({ command: "env", stdout: `HOME=/home/dev\nDB_PASSWORD=${value}\n` })],
  ])("masks the value, and no more, in case %#", (event) => {
    expect(scrubbed(event("db.internal"))).toEqual(event("[redacted]"));
  });

  it("knows the file by a name that comes after the cut", () => {
    const text = JSON.stringify({ content: "HOST=db.internal\n".repeat(5000), file_path: ".env" });
    expect(scrub(text, 1000)).not.toContain("db.");
  });

  it.each(['A="$(make deploy)" cat .env', 'cat > app.py <<EOF\nload_dotenv(".env")\nretries = 3\nEOF'])(
    "leaves what a command runs or programs in view: %j",
    (command) => {
      expect(scrubbed({ command })).toEqual({ command });
    },
  );

  it("leaves a template alone", () => {
    const event = { file_path: ".env.example", content: "HOST=localhost" };
    expect(scrubbed(event)).toEqual(event);
  });
});

describe("passwords in commands", () => {
  it.each([
    'curl -sSu "bob:@" https://example.com',
    "curl -X POST \\\n  --user bob:'@' \\\n  -H 'PRIVATE-TOKEN: @' https://example.com",
    'cd app\ncurl -H "Authorization: token @" -H "Accept: text/plain" example.com',
    "wget --http-password=@ example.com",
    "mysqldump -h db -p'@' app && mkdir -pv out",
    "mysql --password=@ -P3306",
    "sshpass -p @ ssh -p 2222 host",
    "redis-cli -a @ ping",
    "api_token=@ ./deploy",
    'cd app && export Db_Password=@ && sed -i -e "s|@|@|g" .env.local',
  ])("masks the password, and no more, in %j", (command) => {
    const event = (value) => ({ command: command.replaceAll("@", value), cwd: "/app" });
    expect(scrubbed(event("tr0ub4dor"))).toEqual(event("[redacted]"));
  });

  it.each([
    'curl -u "$USER:$PASS" -H "X-Api-Key: $KEY" -H "Authorization: Bearer ${TOKEN}" example.com',
    "curl example.com | docker run -u 1000:1000 image",
    "curl example.com\nsort -u a:b",
    "mysql -u root -p app",
    "mysql -u root -p",
    "docker run --name mysql -p3306:3306 mysql",
    'python -c "connect(host=host, password=password, sort_key=by_name)"',
    "export db_password=$(pass show db) build_dir=out/release",
    "source .env && sed -i 's/before/after/' app.py",
    'sed -i "s/^HOST=//;s//$(make host)/" notes.txt; grep "a.*b=c" .editorconfig',
  ])("leaves %j alone", (command) => {
    const event = { command, cwd: "/app" };
    expect(scrubbed(event)).toEqual(event);
  });
});
