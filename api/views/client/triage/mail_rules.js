// Rules for new mail: their list, and the editor with its preview.

import { read, write } from "../host/host.js";
import { pickLabel } from "../list/labels.js";
import { list, loadList } from "../list/state.js";
import { offerUndo } from "../list/undo.js";
import { button, icon, iconButton, notice } from "../shared/controls.js";
import { askToConfirm } from "../shared/dialogs.js";
import { focusOn, h, inputOf, onEnter, redraw, withText } from "../shared/dom.js";
import { errorText, nameOf, pluralize, quoted, shortTime, subjectText } from "../shared/format.js";
import { showError, toast } from "../shared/toast.js";

const PREVIEW_AFTER_MS = 350;
/** @type {Record<string, string>} */
const ACTION_NAMES = { archive: "Archive", read: "Mark read", star: "Star", trash: "Trash" };

/**
 * @typedef {object} Editor
 * @property {Pick<Rule, "name" | "query" | "actions" | "labelIds"> & Partial<Rule>} rule
 * @property {{matches: number, sample: Row[], isStale?: boolean}} [preview]
 * @property {string} [error]
 * @property {boolean} [applyNow]
 * @property {boolean} [isSaving]
 */

const pane = {
  /** @type {Rule[] | null} */
  rules: null,
  error: "",
  /** @type {Editor | null} */
  editor: null,
};
let previewTimer = 0;

export async function loadRules() {
  try {
    Object.assign(pane, { rules: (await read("list_rules")).rules, error: "" });
  } catch (error) {
    pane.error = errorText(error);
  }
}

/** @param {Partial<Rule>} rule */
export function editRule(rule) {
  const actions = (rule.actions ?? []).filter((one) => one !== "label");
  pane.editor = { rule: { name: "", query: "", labelIds: [], ...rule, actions } };
  focusOn(".rule-editor input");
  return preview(pane.editor);
}

/** @param {Pick<Rule, "actions" | "labelIds">} rule */
export function describeActions({ actions, labelIds }) {
  const names = actions.flatMap((one) => ACTION_NAMES[one] ?? []);
  return [...names, ...labelIds.map((name) => `Label ${name}`)].join(", ");
}

/** @param {Editor} editor */
async function preview(editor) {
  const { query, ruleId, inboxId: inbox } = editor.rule;
  // What a rule matches depends only on its search, so it is previewed before the rest is chosen.
  const args = { ruleId, inbox, query, name: "Preview", actions: ["read"], dryRun: true };
  const outcome = query.trim()
    ? await write("save_rule", args).then(
        (found) => ({ preview: found, error: "" }),
        (error) => ({ preview: undefined, error: errorText(error) }),
      )
    : { preview: undefined, error: "" };
  if (editor.rule.query === query) Object.assign(editor, outcome);
  redraw();
}

/** @param {Editor} editor */
async function save(editor) {
  const { ruleId, query, labelIds } = editor.rule;
  const actions = [...editor.rule.actions, ...(labelIds.length ? ["label"] : [])];
  if (editor.isSaving) return;
  if (!query.trim()) return (editor.error = "Type a search that the mail must match.");
  if (!actions.length) return (editor.error = "Choose what to do with the mail.");
  const name = editor.rule.name.trim() || query.trim().slice(0, 100);
  editor.isSaving = true;
  try {
    const saved = await write("save_rule", {
      ruleId,
      name,
      query,
      actions,
      labelIds,
      applyNow: !!editor.applyNow,
    });
    await loadRules();
    if (pane.editor === editor) pane.editor = null;
    if (!saved.undoId) toast("Rule saved");
    else
      offerUndo("", "what the rule did to existing mail", Promise.resolve(saved)).done(
        "Rule saved, and applied to existing mail",
      );
    loadList();
  } catch (error) {
    editor.error = errorText(error);
  }
  editor.isSaving = false;
}

/**
 * @param {Rule} rule
 * @param {boolean} enabled
 */
async function setEnabled(rule, enabled) {
  rule.enabled = enabled;
  try {
    await write("save_rule", { ruleId: rule.ruleId, enabled });
    toast(`${quoted(rule.name)} is ${enabled ? "on" : "off"}`);
  } catch (error) {
    rule.enabled = !enabled;
    showError("That was not saved.", error);
  }
  await Promise.all([loadRules(), loadList()]);
}

/** @param {Rule} rule */
async function remove({ ruleId, name }) {
  const text = "It stops acting on new mail. What it has done so far stays.";
  if (!(await askToConfirm(`Delete the rule ${quoted(name)}?`, text, "Delete"))) return;
  try {
    await write("delete_rule", { ruleId });
    toast("Rule deleted");
  } catch (error) {
    showError("The rule was not deleted.", error);
  }
  await Promise.all([loadRules(), loadList()]);
}

export function mailRulesView() {
  const { rules, editor, error } = pane;
  if (!rules)
    return error
      ? notice("danger", error, button("Try again", loadRules))
      : h("p.soft", {}, "Loading…");
  const isEdited = (/** @type {Rule} */ rule) => rule.ruleId === editor?.rule.ruleId;
  return [
    rules.length > 0 &&
      h(
        "ul.mail-rules",
        { "aria-label": "Rules" },
        rules.map((rule) =>
          h(
            "li",
            { key: rule.ruleId },
            editor && isEdited(rule) ? editorView(editor) : ruleView(rule),
          ),
        ),
      ),
    editor && !rules.some(isEdited)
      ? editorView(editor)
      : h(
          ".setting",
          {},
          button([icon("plus"), "New rule"], () => editRule({})),
        ),
  ];
}

/** @param {Rule} rule */
function ruleView(rule) {
  const { name, query, enabled, madeBy, count, lastRunAt, inboxId } = rule;
  const inbox = list.inboxes.find((one) => one.inboxId === inboxId);
  const runs = lastRunAt
    ? `${pluralize(count, "message")}, last ${shortTime(lastRunAt)}`
    : "Has not run yet";
  return h(
    ".mail-rule",
    { class: !enabled && "off" },
    h(
      "label",
      {},
      h("input", {
        type: "checkbox",
        role: "switch",
        "aria-label": `Run ${name}`,
        checked: enabled,
        onclick: () => setEnabled(rule, !enabled),
      }),
    ),
    h(
      ".gap",
      {},
      h("b", {}, name),
      h("p", {}, h("code", {}, query), ` → ${describeActions(rule)}`),
      h(
        "p.soft",
        {},
        [!enabled && "Off", runs, inbox && `in ${inbox.name}`, `saved by ${madeBy}`]
          .filter(Boolean)
          .join(" · "),
      ),
    ),
    iconButton("pen", `Edit ${name}`, () => editRule(rule)),
    iconButton("trash", `Delete ${name}`, () => remove(rule)),
  );
}

/** @param {Editor} editor */
function editorView(editor) {
  const { rule, preview: found } = editor;
  const onkeydown = onEnter(() => save(editor));
  const typeQuery = (/** @type {string} */ text) => {
    rule.query = text;
    // What was agreed to for one search must not be done to the mail of another.
    Object.assign(editor, {
      applyNow: false,
      preview: editor.preview && { ...editor.preview, isStale: true },
    });
    clearTimeout(previewTimer);
    previewTimer = setTimeout(() => preview(editor), PREVIEW_AFTER_MS);
  };
  /** @type {(label: string, checked: boolean, set: (wanted: boolean) => unknown) => Tag} */
  const checkbox = (label, checked, set) =>
    h(
      "label.check",
      {},
      h("input", {
        type: "checkbox",
        checked,
        onclick: (/** @type {Event} */ event) => set(inputOf(event).checked),
      }),
      label,
    );
  const action = (/** @type {string[]} */ [name, label]) =>
    checkbox(label, rule.actions.includes(name), (wanted) => {
      if (editor.preview) editor.error = "";
      rule.actions = [...rule.actions.filter((one) => one !== name), ...(wanted ? [name] : [])];
    });
  const toggleLabel = (/** @type {string} */ name) => {
    const others = rule.labelIds.filter((one) => one !== name);
    if (editor.preview) editor.error = "";
    rule.labelIds = rule.labelIds.includes(name) ? others : [...others, name];
  };
  const addLabel = async (/** @type {Event} */ cause) => {
    const inboxes = rule.inboxId ? [rule.inboxId] : list.inboxes.map((one) => one.inboxId);
    const name = await pickLabel(inboxes, (one) => rule.labelIds.includes(one), cause);
    if (name) toggleLabel(name);
  };
  return h(
    ".rule-editor",
    { role: "group", "aria-label": rule.ruleId ? "Edit the rule" : "New rule" },
    h(
      "label",
      {},
      "When new mail matches",
      h("input.field", {
        placeholder: "from:billing@example.com has:attachment",
        autocapitalize: "off",
        spellcheck: "false",
        value: rule.query,
        oninput: withText(typeQuery),
        onkeydown,
      }),
    ),
    found && previewView(found),
    h(
      ".choices-line",
      { role: "group", "aria-label": "Actions" },
      Object.entries(ACTION_NAMES).map(action),
      rule.labelIds.map((name) =>
        h(
          "span.chip",
          { key: name },
          h("span.clip", {}, name),
          iconButton("close", `Remove ${name}`, () => toggleLabel(name)),
        ),
      ),
      button([icon("label"), "Add a label"], addLabel, { class: "quiet" }),
    ),
    h(
      "label",
      {},
      "Name",
      h("input.field", {
        placeholder: "Optional",
        maxlength: 100,
        value: rule.name,
        oninput: withText((text) => (rule.name = text)),
        onkeydown,
      }),
    ),
    editor.error && notice("danger", editor.error),
    h(
      ".choices-line",
      {},
      !!found?.matches &&
        !found.isStale &&
        checkbox(
          `Also apply to ${pluralize(found.matches, "existing message")}`,
          !!editor.applyNow,
          (wanted) => (editor.applyNow = wanted),
        ),
      h("span.gap"),
      button("Cancel", () => (pane.editor = null)),
      button(editor.isSaving ? "Saving…" : "Save rule", () => save(editor), {
        class: "primary",
        disabled: editor.isSaving,
      }),
    ),
  );
}

/** @param {NonNullable<Editor["preview"]>} found */
function previewView({ matches, sample }) {
  const line = (/** @type {Row} */ row) =>
    h(
      "li",
      {},
      h("span.clip", {}, nameOf(row.from)),
      h("span.clip", {}, subjectText(row.subject)),
      h("time", {}, shortTime(row.date)),
    );
  const count = matches
    ? `${pluralize(matches, "message")} ${matches === 1 ? "matches" : "match"} today`
    : "No mail matches today";
  return h(".preview", { role: "status" }, h("b", {}, count), h("ul", {}, sample.map(line)));
}
