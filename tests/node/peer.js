// A yardstick for the benchmark, like tests/bench/peer.py: the TypeScript SDK's bare server,
// answering from a table, with no key, limit or log. It speaks 2025-11-25 and earlier.
//
// node peer.js ANSWERS.json PORT

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { z } from "zod";

const [answersFile, port] = process.argv.slice(2);
const { answers } = JSON.parse(readFileSync(answersFile, "utf8"));

const KINDS = { string: z.string(), number: z.number(), boolean: z.boolean(), object: z.any() };

function toolFor(rows) {
  const given = Object.entries(Object.assign({}, ...rows.map(([, args]) => args)));
  const shape = given.map(([name, value]) => [name, KINDS[typeof value].optional()]);
  const keyOf = (args) => JSON.stringify(given.map(([name]) => args[name]));
  const results = new Map(rows.map(([, args, result]) => [keyOf(args), result]));
  const run = async (args) => {
    const result = results.get(keyOf(args));
    if (Array.isArray(result)) return { content: result }; // a picture has no structured copy
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
  };
  return [{ inputSchema: z.object(Object.fromEntries(shape)) }, run];
}

const tools = [...Map.groupBy(answers, ([name]) => name)].map(([name, rows]) => [
  name,
  ...toolFor(rows),
]);

// Stateless use takes a new server for each request. Sharing its validator, which is slow to
// build, gives the SDK its best speed.
const jsonSchemaValidator = new AjvJsonSchemaValidator();

createServer(async (request, response) => {
  const body = await json(request).catch(() => null);
  const server = new McpServer({ name: "peer", version: "1" }, { jsonSchemaValidator });
  for (const tool of tools) server.registerTool(...tool);
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, body);
}).listen(Number(port), "127.0.0.1");
