// Calls tools with an official TypeScript client, and prints what came back as JSON.
//
// node call-tools.js CLIENT URL KEY CALLS
// CLIENT is sdk (version 1), or legacy or auto (version 2). CALLS is JSON: [[tool, arguments], ...]

const [which, url, key, calls] = process.argv.slice(2);

const { Client, StreamableHTTPClientTransport } =
  which === "sdk"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const options = which === "sdk" ? {} : { versionNegotiation: { mode: which } };
const client = new Client({ name: "xgate-tests", version: "1" }, options);
const transport = new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: `Bearer ${key}` } },
});
await client.connect(transport);

// Once it has listed the tools, the client checks each result against its output schema.
const { tools } = await client.listTools();
const results = [];
for (const [name, args] of JSON.parse(calls)) {
  results.push(await client.callTool({ name, arguments: args }));
}
const revision = transport.protocolVersion;
console.log(JSON.stringify({ revision, tools: tools.map(({ name }) => name), results }));
await client.close();
