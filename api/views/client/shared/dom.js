// A small virtual DOM. A view is a function from state to tags, and only differences are applied.
// Strings become text nodes and nothing parses markup, so mail text stays text.

const SVG = "http://www.w3.org/2000/svg";
const LIVE_PROPERTIES = ["value", "checked", "indeterminate"];

/** @type {WeakMap<Node, Tag | string>} */
const drawn = new WeakMap();
/** @type {(() => void)[]} */
const afterDrawCallbacks = [];
/** @type {() => Child} */
let view = () => null;
let isScheduled = false;

/**
 * `key` ties a tag to its element among siblings. `created` is given a new element.
 * @param {string} selector Such as "button.primary".
 * @param {Json} [props]
 * @param {Child[]} children
 * @returns {Tag}
 */
export function h(selector, props = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const names = [...classes, props.class].flat().filter(Boolean).join(" ");
  return {
    name: name || "div",
    props: { ...props, class: names || null },
    children: flatten(children),
  };
}

/** @param {() => Child} draw */
export function mount(draw) {
  view = draw;
  redraw();
}

export function redraw() {
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    patchChildren(root, flatten([view()]));
    for (const work of afterDrawCallbacks.splice(0)) work();
  });
}

/** @param {() => void} work */
export function afterDrawing(work) {
  afterDrawCallbacks.push(work);
  redraw();
}

/** @param {string} selector */
export function focusOn(selector) {
  afterDrawing(() => find(selector)?.focus());
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement | null} */ (document.querySelector(selector));
}

/** @param {Event} event */
export function inputOf(event) {
  return /** @type {HTMLInputElement} */ (event.target);
}

/** @param {(text: string) => unknown} work */
export function withText(work) {
  return (/** @type {Event} */ event) => work(inputOf(event).value);
}

/**
 * A host's sandbox forbids submitting forms, so fields handle Enter themselves.
 * @param {(field: HTMLInputElement) => unknown} work
 */
export function onEnter(work) {
  return (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    return work(inputOf(event));
  };
}

const root = document.body.appendChild(document.createElement("div"));
root.id = "root";

/** @type {Element | null} */
let lastClicked = null;
// The first click of a double click changes what is under the pointer, so the second would act on
// something that was never chosen. Only a control marked `data-repeats` takes quick clicks.
addEventListener(
  "click",
  (event) => {
    const control = inputOf(event).closest("button, label, a, input[type=checkbox]");
    const repeats = control === lastClicked && control?.hasAttribute("data-repeats");
    if (event.detail <= 1) lastClicked = control;
    else if (control && !repeats) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

/**
 * @param {Child[]} children
 * @returns {(Tag | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    return typeof child === "number" ? String(child) : child || "";
  });
}

/**
 * @param {Element} parent
 * @param {(Tag | string)[]} children
 */
function patchChildren(parent, children) {
  const identities = (/** @type {(Tag | string)[]} */ tags) => {
    /** @type {Record<string, number>} */
    const seen = {};
    return tags.map((tag) => {
      const kind = typeof tag === "string" ? "" : `${tag.name} ${tag.props.key ?? firstClass(tag)}`;
      return `${kind} ${(seen[kind] = (seen[kind] ?? 0) + 1)}`;
    });
  };
  const nodes = [...parent.childNodes].filter((node) => drawn.has(node));
  const before = identities(nodes.map((node) => drawn.get(node) ?? ""));
  const old = new Map(nodes.map((node, at) => [before[at], node]));
  const tags = children.filter(Boolean);
  const wanted = identities(tags);
  const staying = new Set(wanted);
  // Removals come first, so that what stays is not moved: a move reloads a frame and drops focus.
  for (const [identity, node] of old) if (!staying.has(identity)) node.remove();
  let next = parent.firstChild;
  tags.forEach((tag, at) => {
    const node = old.get(wanted[at]) ?? create(tag);
    patch(node, tag);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** @param {Tag} tag */
function firstClass(tag) {
  return tag.props.class?.split(" ")[0] ?? "";
}

/** @param {Tag | string} tag */
function create(tag) {
  if (typeof tag === "string") return document.createTextNode("");
  const { name, props } = tag;
  const isSvg = name === "svg" || name === "path";
  const element = isSvg ? document.createElementNS(SVG, name) : document.createElement(name);
  if (props.created) afterDrawCallbacks.push(() => props.created(element));
  return element;
}

/**
 * @param {any} node
 * @param {Tag | string} tag
 */
function patch(node, tag) {
  const before = drawn.get(node);
  if (before === tag) return;
  drawn.set(node, tag);
  if (typeof tag === "string") {
    node.data = tag;
    return;
  }
  const old = typeof before === "object" ? before.props : {};
  patchChildren(node, tag.children);
  for (const name of Object.keys({ ...old, ...tag.props })) {
    const value = tag.props[name];
    if (name === "key" || name === "created") continue;
    if (name.startsWith("on")) node[name] = value ? withRedraw(value) : null;
    else if (LIVE_PROPERTIES.includes(name)) node[name] !== value && (node[name] = value);
    else if (value === old[name]) continue;
    else if (value == null || (value === false && !name.startsWith("aria-"))) {
      node.removeAttribute(name);
    } else node.setAttribute(name, value);
  }
}

/** @param {(event: Event) => unknown} handler */
function withRedraw(handler) {
  return (/** @type {Event} */ event) => {
    const result = handler(event);
    if (result instanceof Promise) result.finally(redraw);
    redraw();
  };
}
