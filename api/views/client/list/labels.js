// The label picker, which also makes labels.

import { read, write } from "../host/host.js";
import { choose } from "../shared/dialogs.js";
import { showError } from "../shared/toast.js";

const DONE = "MCP/Done";

/**
 * Resolves to the name of a label that all these inboxes have by then.
 * @param {string[]} inboxIds
 * @param {(name: string) => boolean} isChecked
 * @param {Event} [cause]
 * @returns {Promise<string | undefined>}
 */
export async function pickLabel(inboxIds, isChecked, cause) {
  // An event loses its currentTarget at the first await.
  const beside = /** @type {Event | undefined} */ (cause && { currentTarget: cause.currentTarget });
  /** @type {(Label & {inboxId: string, type: string})[]} */
  let labels;
  try {
    labels = (await read("list_labels")).labels;
  } catch (error) {
    return void showError("The labels cannot be listed.", error);
  }
  const own = labels.filter(
    (one) => one.type === "user" && one.name !== DONE && inboxIds.includes(one.inboxId),
  );
  const choices = [...new Set(own.map((one) => one.name))]
    .sort((a, b) => a.localeCompare(b))
    .map((name) => ({ icon: "label", label: name, checked: isChecked(name), value: name }));
  const create = (/** @type {string} */ name) => ({
    icon: "plus",
    label: `Create “${name}”`,
    value: name,
  });
  let name = await choose("Label as", choices, { cause: beside, create });
  try {
    for (const inbox of name ? new Set(inboxIds) : []) {
      if (own.some((one) => one.inboxId === inbox && one.name === name)) continue;
      name = (await write("create_label", { name, inbox })).name;
    }
    return name;
  } catch (error) {
    showError("The label was not created.", error);
  }
}
