// An MCP server over stdio, built with the official SDK. Its tool denies a command that holds its first argument.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const server = new McpServer({ name: "test", version: "1" });
server.registerTool("check", { inputSchema: z.object({ command: z.string() }) }, ({ command }) => {
  if (command === "crash") process.exit(1);
  const reply = command.includes(process.argv[2]) ? { decision: "block", reason: `Denied by ${process.pid}.` } : {};
  return { content: [{ type: "text", text: JSON.stringify(reply) }] };
});
await server.connect(new StdioServerTransport());
