// The triage profile. An edit is made to a fresh copy, as the agent may have changed it too.

import { read, write } from "./host.js";
import { load } from "./listing.js";
import { complain } from "./toast.js";
import { reasonOf } from "./words.js";

export const rules = {
  /** @type {Profile | null} */
  profile: null,
  error: "",
};

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

export async function loadProfile() {
  try {
    Object.assign(rules, { profile: await read("get_triage_profile"), error: "" });
  } catch (error) {
    rules.error = reasonOf(error);
  }
}

/**
 * Resolves to whether it was saved.
 * @param {(profile: Profile) => Partial<Profile>} edit
 */
export function editProfile(edit) {
  const before = rules.profile;
  if (before) rules.profile = { ...before, ...edit(before) };
  const saved = queue.then(async () => {
    let fresh = before;
    try {
      fresh = await read("get_triage_profile");
      rules.profile = await write("update_triage_profile", edit(/** @type {Profile} */ (fresh)));
      load();
      return true;
    } catch (error) {
      rules.profile = fresh;
      complain("That was not saved.", error);
      return false;
    }
  });
  queue = saved;
  return saved;
}

/**
 * @param {string} sender
 * @param {string | null} kind Null takes the correction away.
 */
export function correct(sender, kind) {
  return editProfile(({ senderKinds }) => {
    const kinds = { ...senderKinds, [sender]: kind ?? "" };
    if (!kind) delete kinds[sender];
    return { senderKinds: kinds };
  });
}

/** @param {string} sender */
export function addVip(sender) {
  return editProfile(({ vips }) => ({ vips: [...new Set([...vips, sender])] }));
}
