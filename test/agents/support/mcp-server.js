import { createInterface } from "node:readline";

// The least MCP server that the client accepts. `echo` returns its text, and `ask` returns what the user answered.

const TOOLS = ["echo", "ask"].map((name) => ({
  name,
  description: name,
  inputSchema: { type: "object", properties: { text: { type: "string" } } },
}));
const FORM = { type: "object", properties: { name: { type: "string" } } };

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const sendText = (id, text) => send({ id, result: { content: [{ type: "text", text }] } });

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (id === undefined) continue;

  if (method === "initialize") {
    const serverInfo = { name: "demo", version: "1.0.0" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") send({ id, result: { tools: TOOLS } });
  else if (params?.name === "echo") sendText(id, `echo: ${params.arguments.text.toUpperCase()}`);
  else if (params?.name === "ask") {
    const question = { message: params.arguments.text, requestedSchema: FORM };
    send({ id: `for-${id}`, method: "elicitation/create", params: question });
  } else if (result) sendText(Number(id.replace("for-", "")), `answer: ${JSON.stringify(result)}`);
  else send({ id, error: { code: -32601, message: "Method not found" } });
}
