// A message's body. HTML mail goes in a sandboxed frame, with no network and only our script.

import { composeTo } from "../composer/floating.js";
import { randomToken } from "../host/host.js";
import { boot } from "../shared/boot.js";
import { h } from "../shared/dom.js";
import { openLink } from "../shared/links.js";

const MAX_HEIGHT = 60_000;
const HAS_COLOURS = /(?:color|background|\btext|link)\s*[:=]|background-image|<img/i;
const BASE_STYLE = `html,body{height:auto!important;min-height:0!important}html{overflow-y:hidden}
body{margin:0;font:14px/1.55 system-ui,sans-serif;overflow-wrap:break-word}
img{max-width:100%}td img{max-width:revert}pre{white-space:pre-wrap}`;
const THEMED_STYLE = `:root{color-scheme:light dark;color:light-dark(#1b1c20,#ececef)}
a{color:light-dark(#3450d2,#9db0ff)}body>:first-child{margin-top:0}`;
const WHITE_STYLE = "html{background:#fff}body{margin:12px}";

/** @type {WeakMap<Body, Tag>} */
const drawn = new WeakMap();
let frames = 0;

/** @param {Body} body */
export function bodyView(body) {
  if (!drawn.has(body)) drawn.set(body, body.designed ? frame(body.html) : plain(body.html));
  return drawn.get(body);
}

/** @param {string} html Made by the server from plain text: one block, with links. */
function plain(html) {
  const block = new DOMParser().parseFromString(html, "text/html").querySelector("div");
  const pieces = [...(block?.childNodes ?? [])].map(({ nodeName, textContent }) => {
    const text = textContent ?? "";
    const onclick = (/** @type {Event} */ event) => {
      event.preventDefault();
      return followLink(text);
    };
    return nodeName === "A" ? h("a", { href: text, rel: "noreferrer", onclick }, text) : text;
  });
  return h(".text", { dir: "auto" }, pieces);
}

/** @param {string} html Cleaned by the server, with a policy that lets nothing run or load. */
function frame(html) {
  const nonce = randomToken();
  const policy = "default-src 'none';";
  const needsWhite = HAS_COLOURS.test(html);
  const ourHead = `<style>${BASE_STYLE}${needsWhite ? WHITE_STYLE : THEMED_STYLE}</style>
<script nonce="${nonce}">${boot.frameScript}<\/script>`;
  // Our head goes after the server's policy and before the sender's styles.
  const at = html.indexOf(">", html.indexOf(policy)) + 1;
  const head = html.slice(0, at).replace(policy, `${policy} script-src 'nonce-${nonce}';`);
  return h("iframe.mail", {
    key: ++frames,
    class: needsWhite && "paper",
    title: "Message",
    sandbox: "allow-scripts",
    srcdoc: head + ourHead + html.slice(at),
  });
}

/** @param {string} url */
function followLink(url) {
  return /^mailto:/i.test(url) ? composeTo(url) : openLink(url);
}

addEventListener("message", ({ source, data }) => {
  const sender = [...document.querySelectorAll("iframe")].find(
    (one) => one.contentWindow === source,
  );
  if (!sender) return;
  if (typeof data.height === "number")
    sender.style.height = `${Math.min(data.height, MAX_HEIGHT)}px`;
  if (document.activeElement !== sender && !navigator.userActivation.isActive) return;
  if (typeof data.link === "string") followLink(data.link);
  if (typeof data.key === "string") dispatchEvent(new KeyboardEvent("keydown", { key: data.key }));
});
