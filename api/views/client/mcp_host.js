// The MCP Apps protocol: JSON-RPC with the frame's parent.

import { Refusal, boot } from "./boot.js";
import { redraw } from "./dom.js";

const PROTOCOL = "2026-01-26";
const USUAL_HEIGHT = 620;

/** @returns {Host} */
export function mcpHost() {
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  const asked = new Map();
  /** @type {(() => Promise<unknown>)[]} */
  const lastWork = [];
  /** @type {PromiseWithResolvers<any>[]} */
  const [input, result] = [Promise.withResolvers(), Promise.withResolvers()];
  /** @type {Json} */
  const context = {};
  let lastId = 0;
  result.promise.catch(() => {}); // Not every view waits for it.

  const post = (/** @type {Json} */ body) => parent.postMessage({ jsonrpc: "2.0", ...body }, "*");

  const ask = (/** @type {string} */ method, /** @type {Json} */ params) => {
    const answer = Promise.withResolvers();
    asked.set(++lastId, answer);
    post({ id: lastId, method, params });
    return /** @type {Promise<Json>} */ (answer.promise);
  };

  const adopt = (/** @type {Json} */ changes) => {
    Object.assign(context, changes);
    host.isFullscreen = context.displayMode === "fullscreen";
    const canFill = context.availableDisplayModes?.includes("fullscreen");
    host.toggleFullscreen = canFill ? toggleFullscreen : undefined;
    dress(context);
    redraw();
  };

  const toggleFullscreen = async () => {
    const wanted = { mode: host.isFullscreen ? "inline" : "fullscreen" };
    const { mode } = await ask("ui/request-display-mode", wanted).catch(() => ({ mode: "" }));
    if (mode) adopt({ displayMode: mode });
  };

  /** @type {Record<string, (params: Json) => unknown>} */
  const handlers = {
    ping() {},
    "ui/notifications/host-context-changed": adopt,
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
    "ui/resource-teardown": () => Promise.allSettled(lastWork.map((work) => work())),
  };

  addEventListener("message", async ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params, error } = data;
    if (!method) {
      if (error) asked.get(id)?.reject(new Refusal(error.message));
      else asked.get(id)?.resolve(data.result);
      asked.delete(id);
    } else if (Object.hasOwn(handlers, method)) {
      await handlers[method](params ?? {});
      if (id !== undefined) post({ id, result: {} });
    } else if (id !== undefined) post({ id, error: { code: -32601, message: "Method not found" } });
  });

  const abilities = ask("ui/initialize", {
    appInfo: { name: `mailpane-${boot.view}`, version: boot.release },
    appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
    protocolVersion: PROTOCOL,
  }).then(({ hostContext, hostCapabilities }) => {
    adopt(hostContext);
    post({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => {
      const height = Math.ceil(document.body.getBoundingClientRect().height);
      post({ method: "ui/notifications/size-changed", params: { height } });
    }).observe(document.body);
    if (hostCapabilities.message) {
      host.say = (text) => ask("ui/message", { role: "user", content: [{ type: "text", text }] });
    }
    return hostCapabilities;
  });

  /**
   * Whether the host did it.
   * @param {string} ability
   * @param {string} method
   * @param {Json} params
   */
  const attempt = async (ability, method, params) =>
    Boolean((await abilities)[ability]) &&
    !(await ask(method, params).catch(() => ({ isError: true }))).isError;

  /** @type {Host} */
  const host = {
    input: input.promise,
    result: result.promise,
    async call(name, args, key) {
      await abilities;
      const given = key ? { ...args, idempotency_key: key } : args;
      const answer = await ask("tools/call", { name, arguments: given });
      return { ...dataOf(answer), _meta: answer._meta };
    },
    openLink: (url) => attempt("openLinks", "ui/open-link", { url }),
    async download(uri, name) {
      if (!(await abilities).downloadFile) return host.openLink(uri);
      const contents = [{ type: "resource_link", uri, name }];
      return attempt("downloadFile", "ui/download-file", { contents });
    },
    tellModel(text, facts) {
      const content = [{ type: "text", text: facts ? `${text}\n${JSON.stringify(facts)}` : text }];
      attempt("updateModelContext", "ui/update-model-context", { content });
    },
    beforeClosing: (work) => void lastWork.push(work),
  };
  return host;
}

/**
 * Some hosts pass on only a result's text, which for most tools is the same JSON.
 * @param {Json} result
 */
function dataOf(result) {
  const text = result.content?.[0]?.text ?? "";
  if (result.isError) throw new Refusal(text, result._meta?.["mailpane/status"]);
  return result.structuredContent ?? (text.startsWith("{") ? JSON.parse(text) : {});
}

/** @param {Json} context */
function dress({ theme, styles, displayMode, containerDimensions: room = {} }) {
  const { dataset, style } = document.documentElement;
  if (theme) dataset.theme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    style.setProperty(name, /** @type {string} */ (value) ?? "");
  }
  const fills = displayMode === "fullscreen" || room.height;
  const height = Math.min(room.maxHeight ?? USUAL_HEIGHT, USUAL_HEIGHT);
  style.setProperty("--height", fills ? "100dvh" : `${height}px`);
}
