// A browser tab in place of an MCP host: tools are called on REST, with the session's cookie.

import { Refusal, boot } from "../shared/boot.js";

const SAVED_WITHIN_MS = 60_000;

/** @returns {Host} */
export function webHost() {
  return {
    input: Promise.resolve({}),
    result: Promise.resolve({ data: {}, meta: {} }),
    call: (tool, args, key) => post(`/api/v1/services/${tool}`, args, key),
    async openLink(url) {
      open(url, "_blank", "noopener,noreferrer");
      return true;
    },
    async download(url, name) {
      // The server may be known here by another name than its public one.
      const response = await fetch(new URL(url).pathname).catch(unreachable);
      // A link that is simply followed would fail with nothing said.
      if (!response.ok) throw await refusalOf(response);
      const href = URL.createObjectURL(await response.blob().catch(unreachable));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), SAVED_WITHIN_MS);
      return true;
    },
    tellModel() {},
    onClose: (work) => addEventListener("pagehide", work),
  };
}

/**
 * @param {string} path
 * @param {Json} args
 * @param {string} [key]
 */
export async function post(path, args, key) {
  const body = JSON.stringify(args);
  const headers = {
    "Content-Type": "application/json",
    "X-CSRF-Token": boot.web?.csrfToken ?? "",
    ...(key && { "Idempotency-Key": key }),
  };
  // A small request outlives the tab, so that closing it loses no change.
  const send = () => fetch(path, { method: "POST", headers, body, keepalive: body.length < 4000 });
  // The key makes a second try safe.
  const response = await (key ? send().catch(send) : send()).catch(unreachable);
  if (!response.ok) throw await refusalOf(response);
  return response.json().catch(unreachable);
}

/** @returns {never} */
function unreachable() {
  throw new Refusal("Mailpane cannot be reached. Check your connection.");
}

/** @param {Response} response */
async function refusalOf(response) {
  const { status } = response;
  if (status === 401) return new Refusal("You are signed out. Reload the page to sign in.", status);
  const { message, hint } = (await response.json().catch(() => null))?.error ?? {};
  return new Refusal(message ?? `The server answered ${status}.`, status, hint);
}
