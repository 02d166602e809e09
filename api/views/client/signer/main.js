// Reading a PDF and signing it, in a host or at /sign/{doc_id}.

import { host, read, write } from "../host/host.js";
import { post } from "../host/web.js";
import { boot } from "../shared/boot.js";
import {
  button,
  emptyState,
  errorState,
  icon,
  iconButton,
  notice,
  skeleton,
} from "../shared/controls.js";
import { dialogView } from "../shared/dialogs.js";
import { h, mount, onEnter, redraw, withText } from "../shared/dom.js";
import { errorText, longTime } from "../shared/format.js";
import { openLink } from "../shared/links.js";

const TOKEN_KEY = "mailpane/signerToken";

const signer = {
  docId: boot.web?.docId ?? "",
  token: "",
  /** @type {Json | null} What pdf_signer_document last gave. */
  shown: null,
  page: 0,
  isZoomed: false,
  name: "",
  consents: false,
  isBusy: false,
  /** Whether the person answered here, and the agent has yet to be asked to go on. */
  hasAnswered: false,
  error: "",
};

/** @param {number} [page] Omitted: the page of the signature. */
async function loadPage(page) {
  signer.page = page ?? 0;
  try {
    const shown = await read("pdf_signer_document", { doc_id: signer.docId, page });
    if (page && page !== signer.page) return;
    Object.assign(signer, { shown, page: shown.page_image.page, error: "" });
  } catch (error) {
    Object.assign(signer, { page: signer.shown?.page_image.page ?? 0, error: errorText(error) });
  }
}

/** @param {() => Promise<{status: string}>} call */
async function submit(call) {
  const { page } = signer;
  Object.assign(signer, { isBusy: true, error: "" });
  try {
    const { status } = await call();
    const isSigned = status === "signed";
    const text = isSigned
      ? "The user signed this PDF. pdf_export attaches it."
      : "The user declined to sign this PDF.";
    host.tellModel(text, { doc_id: signer.docId });
    signer.hasAnswered = true;
    if (signer.shown) signer.shown.status = isSigned ? "signed" : "open";
    await loadPage(isSigned ? undefined : page);
  } catch (error) {
    signer.error = errorText(error);
  }
  signer.isBusy = false;
}

function canSign() {
  return signer.consents && /\p{L}/u.test(signer.name) && !signer.isBusy;
}

function sign() {
  const given = { typed_name: signer.name, consent: signer.consents };
  return submit(() =>
    boot.web
      ? post(location.pathname, { ...given, version: boot.web.version })
      : write("pdf_signer_sign", { ...given, doc_id: signer.docId, token: signer.token }),
  );
}

function decline() {
  return submit(() => write("pdf_signer_cancel", { doc_id: signer.docId }));
}

/** @param {Json} shown */
function header({ filename, page_count: count, stamp_page: stampPage, status }) {
  const { page, isZoomed } = signer;
  const isElsewhere = status === "awaiting_signature" && page > 0 && page !== stampPage;
  return h(
    "header",
    {},
    boot.web
      ? h("a.tool", { href: "/", "aria-label": "Inbox", title: "Inbox" }, icon("back"))
      : h("span.tool", {}, icon("file")),
    h("h1.clip.gap", { title: filename }, filename),
    isElsewhere && button("Go to signature", () => loadPage(stampPage), { class: "quiet" }),
    count > 1 && [
      iconButton("left", "Previous page", () => loadPage(page - 1), { disabled: page <= 1 }),
      h("span.soft", { role: "status" }, `${page || stampPage} of ${count}`),
      iconButton("right", "Next page", () => loadPage(page + 1), { disabled: page >= count }),
    ],
    iconButton("search", isZoomed ? "Zoom out" : "Zoom in", () => (signer.isZoomed = !isZoomed), {
      "aria-pressed": isZoomed,
    }),
    host.toggleFullscreen &&
      iconButton(host.isFullscreen ? "shrink" : "expand", "Full screen", host.toggleFullscreen),
  );
}

/** @param {Json} shown */
function pageView(shown) {
  const { page, mime_type: type, data_base64: data } = shown.page_image;
  const onload = () =>
    document
      .querySelector(".signature-box")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return h(
    ".viewer",
    {
      key: page,
      tabindex: 0,
      role: "group",
      "aria-label": "Document",
      "aria-busy": page !== signer.page,
    },
    h(
      ".page",
      { class: signer.isZoomed && "zoomed" },
      h("img", {
        src: `data:${type};base64,${data}`,
        alt: `Page ${page} of ${shown.filename}`,
        onload,
      }),
      page === shown.stamp_page && signatureBox(shown),
    ),
  );
}

/** @param {Json} shown */
function signatureBox({
  stamp_rect: [left, bottom, right, top],
  stamp_page_size: [width, height],
  status,
}) {
  const edges = [1 - top / height, 1 - right / width, bottom / height, left / width];
  const style = `inset:${edges.map((share) => `${share * 100}%`).join(" ")}`;
  if (status !== "awaiting_signature") return h(".signature-box", { style });
  return h(
    ".signature-box.marked",
    { style },
    h("span.clip", {}, signer.name.trim() || "Sign here"),
  );
}

/** @param {Json} shown */
function form({
  invalidates,
  consent_text: consent,
  stamp_page: page,
  document_sha256: hash,
  sign_url: url,
}) {
  if (!boot.web && !signer.token) {
    const go = button("Sign in your browser", () => openLink(url), { class: "primary" });
    return emptyState(
      "pen",
      "Sign on Mailpane's own page",
      "This app cannot take a signature.",
      go,
    );
  }
  return h(
    ".form",
    {},
    h(
      ".lead",
      {},
      h("h2", {}, "Your signature"),
      h(
        "p.soft",
        {},
        `It goes in the marked place on page ${page}. A signed document cannot be changed.`,
      ),
    ),
    invalidates.length > 0 &&
      notice("warn", `Signing breaks an earlier signature: ${invalidates.join(", ")}.`),
    h(
      "label.name",
      {},
      h("span", {}, "Your full name"),
      h("input.field", {
        autocomplete: "name",
        maxlength: 120,
        value: signer.name,
        oninput: withText((text) => (signer.name = text)),
        onkeydown: onEnter(() => canSign() && sign()),
      }),
    ),
    h(
      "label.consent",
      {},
      h("input", {
        type: "checkbox",
        checked: signer.consents,
        onchange: () => (signer.consents = !signer.consents),
      }),
      consent,
    ),
    h(
      ".answers",
      {},
      button("Decline", decline, { disabled: signer.isBusy }),
      button(signer.isBusy ? "One moment…" : "Sign", sign, {
        class: "primary",
        disabled: !canSign(),
      }),
    ),
    h("p.soft.hash", { title: hash }, `SHA-256 ${hash.slice(0, 16)}`),
  );
}

/** @param {Json} shown */
function outcomeView({ status, signed_by: name, signed_at_utc: time }) {
  const isSigned = status === "signed";
  const goOn = async () => {
    signer.hasAnswered = false;
    await host.say?.(
      isSigned ? "I have signed the document. Please go on." : "I did not sign the document.",
    );
  };
  const next =
    signer.hasAnswered && host.say && button("Tell your agent", goOn, { class: "primary" });
  if (isSigned)
    return emptyState(
      "done",
      "Signed",
      time ? `By ${name}, ${longTime(time)}. Your agent can now attach it to a draft.` : "",
      next,
    );
  return emptyState(
    "file",
    "Not signed",
    "No signature is asked for now. Your agent can change the document and ask again.",
    next,
  );
}

mount(() => {
  const { shown, error, docId } = signer;
  const retry = () => loadPage();
  const missing = docId
    ? errorState("The document cannot be shown", error, retry)
    : emptyState("alert", "Nothing to sign", error);
  if (!shown) return h("main", {}, error ? missing : skeleton(5));
  const side = [
    error && notice("danger", error, boot.web && button("Show it again", () => location.reload())),
    shown.status === "awaiting_signature" ? form(shown) : outcomeView(shown),
  ];
  return [h("main.signer", {}, header(shown), pageView(shown), h("aside", {}, side)), dialogView()];
});

host.result
  .then(({ data, meta }) => {
    if (data.status === "signing_unavailable") throw new Error(data.guidance);
    signer.docId ||= data.doc_id;
    signer.token = meta[TOKEN_KEY] ?? "";
    return loadPage();
  })
  .catch((error) => (signer.error = errorText(error)))
  .finally(redraw);
