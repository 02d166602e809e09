// Calling tools, wherever the view is shown.

import { boot } from "./boot.js";
import { redraw } from "./dom.js";
import { mcpHost } from "./mcp_host.js";
import { webHost } from "./web_host.js";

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
  // randomUUID needs a secure context, which a sandbox or a plain-http server may not be.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return host.call(tool, args, key).finally(redrawSoon);
}

/** Once the caller has put the answer into its state. */
function redrawSoon() {
  setTimeout(redraw);
}
