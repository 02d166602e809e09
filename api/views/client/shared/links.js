// Links and downloads. They go through the host, as a view cannot leave its sandbox.

import { host, read } from "../host/host.js";
import { askToChoose } from "./dialogs.js";
import { h } from "./dom.js";
import { progressToast, showError } from "./toast.js";

/** @param {string} url */
export async function openLink(url) {
  if (!/^(https?:\/\/|mailto:|tel:)/i.test(url)) return;
  if (!(await host.openLink(url))) await showAddress("The link was not opened", url);
}

/**
 * @param {{inboxId: string, messageId: string, partId: string}} part
 * @param {string} name
 */
export async function download(part, name) {
  const progress = progressToast(`Downloading ${name}…`);
  try {
    const { url } = await read("attachment_link", part);
    const isSaved = await host.download(url, name);
    progress.done();
    if (!isSaved) await showAddress("The file was not downloaded", url);
  } catch (error) {
    progress.failed(`${name} was not downloaded.`, error);
  }
}

/** @param {string} [inbox] One to connect again. */
export async function connectGmail(inbox) {
  try {
    await openLink((await read("gmail_connect", { inbox })).auth_url);
  } catch (error) {
    showError("Gmail cannot be connected.", error);
  }
}

/**
 * @param {string} title
 * @param {string} url
 */
function showAddress(title, url) {
  return askToChoose(title, ["You can copy its address into a browser.", h("code", {}, url)], []);
}
