// The triage profile. An edit is made to a fresh copy, as the agent may have changed it too.

import { read, write } from "../host/host.js";
import { loadList } from "../list/state.js";
import { errorText } from "../shared/format.js";
import { serialQueue } from "../shared/queue.js";
import { showError, toast } from "../shared/toast.js";

const KIND_CHOICES = {
  person: { icon: "reply", label: "This sender is a person" },
  newsletter: { icon: "news", label: "This sender is a newsletter" },
  automated: { icon: "bell", label: "This sender is automated" },
};

export const rules = {
  /** @type {Profile | null} */
  profile: null,
  error: "",
};

const enqueue = serialQueue();

export async function loadProfile() {
  try {
    Object.assign(rules, { profile: await read("get_triage_profile"), error: "" });
  } catch (error) {
    rules.error = errorText(error);
  }
}

/**
 * Resolves to whether it was saved.
 * @param {(profile: Profile) => Partial<Profile>} edit
 */
export function editProfile(edit) {
  const before = rules.profile;
  if (before) rules.profile = { ...before, ...edit(before) };
  return enqueue(async () => {
    let fresh = before;
    try {
      fresh = await read("get_triage_profile");
      rules.profile = await write("update_triage_profile", edit(/** @type {Profile} */ (fresh)));
      loadList();
      return true;
    } catch (error) {
      rules.profile = fresh;
      showError("That was not saved.", error);
      return false;
    }
  });
}

/**
 * @param {string} sender
 * @param {string | null} kind Null takes the correction away.
 */
export function setSenderKind(sender, kind) {
  return editProfile(({ senderKinds }) => {
    const kinds = { ...senderKinds, [sender]: kind ?? "" };
    if (!kind) delete kinds[sender];
    return { senderKinds: kinds };
  });
}

/**
 * The menu's choices that tell Mailpane what kind of sender this is.
 * @param {string} sender
 * @param {(keyof typeof KIND_CHOICES)[]} kinds
 * @param {() => unknown} [onSaved]
 */
export function senderKindChoices(sender, kinds, onSaved) {
  return kinds.map((kind) => ({
    ...KIND_CHOICES[kind],
    async value() {
      if (!(await setSenderKind(sender, kind))) return;
      onSaved?.();
      toast(`Mail from ${sender} now counts as ${kind}`);
    },
  }));
}

/** @param {string} sender */
export function addVip(sender) {
  return editProfile(({ vips }) => ({ vips: [...new Set([...vips, sender])] }));
}
