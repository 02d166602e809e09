// Calling tools through whatever hosts the view: an MCP client or a browser tab.

import { boot } from "../shared/boot.js";
import { redraw } from "../shared/dom.js";
import { mcpHost } from "./mcp.js";
import { webHost } from "./web.js";

export const host = boot.web ? webHost() : mcpHost();

/**
 * @param {string} tool
 * @param {Json} [args]
 */
export function read(tool, args = {}) {
  return host.call(tool, args).finally(redrawSoon);
}

/**
 * @param {string} tool
 * @param {Json} args
 */
export function write(tool, args) {
  return host.call(tool, args, randomToken()).finally(redrawSoon);
}

/** crypto.randomUUID needs a secure context, which a sandbox or a plain-http server may not be. */
export function randomToken() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** The timeout lets the caller put the answer into its state first. */
function redrawSoon() {
  setTimeout(redraw);
}
