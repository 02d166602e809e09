// The MCP Apps protocol: JSON-RPC with the frame's parent.

import { Refusal, boot } from "../shared/boot.js";
import { redraw } from "../shared/dom.js";

const PROTOCOL = "2026-01-26";
const DEFAULT_HEIGHT = 620;

/** @returns {Host} */
export function mcpHost() {
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  const pending = new Map();
  /** @type {(() => Promise<unknown>)[]} */
  const closeHandlers = [];
  /** @type {PromiseWithResolvers<any>[]} */
  const [input, result] = [Promise.withResolvers(), Promise.withResolvers()];
  /** @type {Json} */
  const context = {};
  let lastId = 0;
  result.promise.catch(() => {}); // Not every view waits for it.

  const post = (/** @type {Json} */ body) => parent.postMessage({ jsonrpc: "2.0", ...body }, "*");

  const request = (/** @type {string} */ method, /** @type {Json} */ params) => {
    const answer = Promise.withResolvers();
    pending.set(++lastId, answer);
    post({ id: lastId, method, params });
    return /** @type {Promise<Json>} */ (answer.promise);
  };

  const updateContext = (/** @type {Json} */ changes) => {
    Object.assign(context, changes);
    host.isFullscreen = context.displayMode === "fullscreen";
    const canFill = context.availableDisplayModes?.includes("fullscreen");
    host.toggleFullscreen = canFill ? toggleFullscreen : undefined;
    applyTheme(context);
    redraw();
  };

  const toggleFullscreen = async () => {
    const wanted = { mode: host.isFullscreen ? "inline" : "fullscreen" };
    const { mode } = await request("ui/request-display-mode", wanted).catch(() => ({ mode: "" }));
    if (mode) updateContext({ displayMode: mode });
  };

  /** @type {Record<string, (params: Json) => unknown>} */
  const handlers = {
    ping() {},
    "ui/notifications/host-context-changed": updateContext,
    "ui/notifications/tool-input": (params) => input.resolve(params.arguments ?? {}),
    "ui/notifications/tool-result"(params) {
      input.resolve({});
      try {
        result.resolve({ data: dataOf(params), meta: params._meta ?? {} });
      } catch (error) {
        result.reject(error);
      }
    },
    "ui/notifications/tool-cancelled"() {
      input.resolve({});
      result.reject(new Refusal("The request was cancelled."));
    },
    "ui/resource-teardown": () => Promise.allSettled(closeHandlers.map((work) => work())),
  };

  addEventListener("message", async ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params, error } = data;
    if (!method) {
      if (error) pending.get(id)?.reject(new Refusal(error.message));
      else pending.get(id)?.resolve(data.result);
      pending.delete(id);
    } else if (Object.hasOwn(handlers, method)) {
      await handlers[method](params ?? {});
      if (id !== undefined) post({ id, result: {} });
    } else if (id !== undefined) post({ id, error: { code: -32601, message: "Method not found" } });
  });

  const capabilities = request("ui/initialize", {
    appInfo: { name: `mailpane-${boot.view}`, version: boot.release },
    appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
    protocolVersion: PROTOCOL,
  }).then(({ hostContext, hostCapabilities }) => {
    updateContext(hostContext);
    post({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => {
      const height = Math.ceil(document.body.getBoundingClientRect().height);
      post({ method: "ui/notifications/size-changed", params: { height } });
    }).observe(document.body);
    if (hostCapabilities.message) {
      host.say = (text) =>
        request("ui/message", { role: "user", content: [{ type: "text", text }] });
    }
    return hostCapabilities;
  });

  /**
   * Whether the host did it.
   * @param {string} capability
   * @param {string} method
   * @param {Json} params
   */
  const requestIfSupported = async (capability, method, params) =>
    Boolean((await capabilities)[capability]) &&
    !(await request(method, params).catch(() => ({ isError: true }))).isError;

  /** @type {Host} */
  const host = {
    input: input.promise,
    result: result.promise,
    async call(name, args, key) {
      await capabilities;
      const given = key ? { ...args, idempotency_key: key } : args;
      const answer = await request("tools/call", { name, arguments: given });
      return { ...dataOf(answer), _meta: answer._meta };
    },
    openLink: (url) => requestIfSupported("openLinks", "ui/open-link", { url }),
    async download(uri, name) {
      if (!(await capabilities).downloadFile) return host.openLink(uri);
      const contents = [{ type: "resource_link", uri, name }];
      return requestIfSupported("downloadFile", "ui/download-file", { contents });
    },
    tellModel(text, facts) {
      const content = [{ type: "text", text: facts ? `${text}\n${JSON.stringify(facts)}` : text }];
      requestIfSupported("updateModelContext", "ui/update-model-context", { content });
    },
    onClose: (work) => void closeHandlers.push(work),
  };
  return host;
}

/**
 * Some hosts pass on only a result's text, which for most tools is the same JSON.
 * @param {Json} result
 */
function dataOf(result) {
  const text = result.content?.[0]?.text ?? "";
  if (result.isError) {
    throw new Refusal(text, result._meta?.["mailpane/status"], result._meta?.["mailpane/hint"]);
  }
  return result.structuredContent ?? (text.startsWith("{") ? JSON.parse(text) : {});
}

/** @param {Json} context */
function applyTheme({ theme, styles, displayMode, containerDimensions: container = {} }) {
  const { dataset, style } = document.documentElement;
  if (theme) dataset.theme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    style.setProperty(name, /** @type {string} */ (value) ?? "");
  }
  const fills = displayMode === "fullscreen" || container.height;
  const height = Math.min(container.maxHeight ?? DEFAULT_HEIGHT, DEFAULT_HEIGHT);
  style.setProperty("--height", fills ? "100dvh" : `${height}px`);
}
