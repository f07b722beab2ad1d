/** Made-up credentials, put together at run time so that no scanner takes this file for a leak. */
const random = (length, alphabet = "aB3dE5gH7jK9mN2pQ4sT6vW8yZ") =>
  Array.from({ length }, (_, index) => alphabet[(index * 7 + Math.floor(index / 5)) % alphabet.length]).join("");
const base64url = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const TOKENS = {
  "aws-access-key": ["AK", "IA", random(16, "QWERTYUPZ234567")].join(""),
  "google-api-key": ["AI", "za", random(35)].join(""),
  "github-token": ["gh", "p_", random(36)].join(""),
  "gitlab-token": ["gl", "pat-", random(20)].join(""),
  "npm-token": ["np", "m_", random(36)].join(""),
  "anthropic-key": ["sk", "-ant-", "api03-", random(90)].join(""),
  "openai-key": ["sk", "-proj-", random(80)].join(""),
  "stripe-key": ["sk", "_live_", random(24)].join(""),
  "slack-token": ["xo", "xb-", "1234567890-", random(24)].join(""),
  jwt: [base64url({ alg: "HS256" }), base64url({ sub: "someone" }), random(43)].join("."),
};

export const KEY_LINES = [random(64), `${random(31)}/+${random(31)}`, `${random(18)}==`];
export const PEM_LINES = ["BEGIN", ...KEY_LINES, "END"].map((line) =>
  KEY_LINES.includes(line) ? line : `-----${line} RSA PRIVATE ${"KEY"}-----`,
);
export const PEM = PEM_LINES.join("\n");
