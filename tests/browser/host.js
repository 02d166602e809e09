// An MCP host made of the official client and AppBridge, with the default sandbox and policy.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'; frame-src 'none'";
const ME = { name: "test-host", version: "1" };
const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
const client = new Client(ME, { capabilities: { extensions } });

window.heard = { links: [], downloads: [], context: [], messages: [] };

window.connect = async (key) => {
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  await client.connect(
    new StreamableHTTPClientTransport(new URL("/mcp?toolsets=all", location), { requestInit }),
  );
};

window.callTool = (name, args) => client.callTool({ name, arguments: args });

window.showTool = async (name, args, { theme, textOnly }) => {
  await window.bridge?.teardownResource({});
  await window.bridge?.close();
  const { tools } = await client.listTools();
  const uri = tools.find((tool) => tool.name === name)._meta.ui.resourceUri;
  const [{ text }] = (await client.readResource({ uri })).contents;
  const result = await window.callTool(name, args);

  const frame = document.createElement("iframe");
  frame.name = frame.title = "view";
  frame.sandbox = "allow-scripts";
  frame.style = "display: block; width: 100%; border: 0";
  document.body.replaceChildren(frame);
  document.documentElement.style.colorScheme = theme;

  const abilities = {
    serverTools: {},
    openLinks: {},
    downloadFile: {},
    updateModelContext: { text: {} },
    message: { text: {} },
  };
  const hostContext = {
    theme,
    displayMode: "inline",
    availableDisplayModes: ["inline", "fullscreen"],
  };
  const bridge = (window.bridge = new AppBridge(client, ME, abilities, { hostContext }));
  const noting = (list, pick) => async (params) => (list.push(pick(params)), {});
  bridge.onopenlink = noting(heard.links, ({ url }) => url);
  bridge.ondownloadfile = noting(heard.downloads, ({ contents }) => contents[0]);
  bridge.onupdatemodelcontext = noting(heard.context, ({ content }) => content[0].text);
  bridge.onmessage = noting(heard.messages, ({ content }) => content[0].text);
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: args });
    await bridge.sendToolResult(
      textOnly ? { content: result.content, isError: result.isError } : result,
    );
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = text.replace(
    "<head>",
    `<head><meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
  );
  return result;
};
