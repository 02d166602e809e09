// A draft's words as the editor holds them: HTML with one block for each line or paragraph.

const FORMATTING = [
  ..."a b strong i em u s strike del ul ol li blockquote pre code hr".split(" "),
  ..."h1 h2 h3 h4 h5 h6 table thead tbody tr th td".split(" "),
];
const KEPT = new Set([...FORMATTING, "div", "p", "br"]);
const DROPPED = "head, script, style, template, svg";
const BLOCK = /^(DIV|P|UL|OL|LI|BLOCKQUOTE|PRE|HR|H\d|TABLE|TR)$/;

/** Parsed in a document of its own, where nothing runs or loads. @param {string} html */
function parse(html) {
  return new DOMParser().parseFromString(`<body>${html}`, "text/html").body;
}

/** @param {string} text */
export function htmlOfText(text) {
  const line = (/** @type {string} */ words) => {
    // HTML would collapse these spaces.
    const textContent = words.replace(/^ | (?= |$)/g, "\xa0").replaceAll("\t", "\u2003");
    return Object.assign(document.createElement("div"), { textContent }).innerHTML || "<br>";
  };
  const lines = text ? text.split("\n") : [];
  return lines.map((words) => `<div>${line(words)}</div>`).join("");
}

/** @param {string} html */
export function textOf(html) {
  let text = "";
  const endLine = () => (text += /[^\n]$/.test(text) ? "\n" : "");
  const walk = (/** @type {Node} */ node) => {
    if (BLOCK.test(node.nodeName)) endLine();
    text += node.nodeName === "BR" ? "\n" : (node.nodeValue ?? "");
    node.childNodes.forEach(walk);
    if (BLOCK.test(node.nodeName)) endLine();
  };
  walk(parse(html));
  return text.replace(/\n$/, "").replaceAll("\xa0", " ").replaceAll("\u2003", "\t");
}

/** @param {string} html */
export function isFormatted(html) {
  return parse(html).querySelector(FORMATTING.join()) !== null;
}

/**
 * The structure and links of anyone's HTML, as new nodes. Nothing else gets into the page.
 * @param {string} html
 * @returns {Node[]}
 */
export function safeNodes(html) {
  /** @type {(node: Node) => Node[]} */
  const copy = (node) => {
    if (node instanceof Text) return [new Text(node.data)];
    if (!(node instanceof Element) || node.matches(DROPPED)) return [];
    const children = [...node.childNodes].flatMap(copy);
    if (!KEPT.has(node.localName)) return children;
    const element = document.createElement(node.localName);
    for (const name of ["href", "start", "colspan", "rowspan"]) {
      const value = node.getAttribute(name) ?? "";
      const allowed = name === "href" ? /^(https?:\/\/|mailto:|tel:)/i : /^\d+$/;
      if (allowed.test(value)) element.setAttribute(name, value);
    }
    if (element.hasAttribute("href")) element.title = element.getAttribute("href") ?? "";
    element.append(...children);
    return [element];
  };
  return copy(parse(html));
}

/**
 * The HTML of each line or paragraph.
 * @param {string} html
 */
export function blocksOf(html) {
  /** @type {(nodes: Node[]) => string[]} */
  const blocks = (nodes) => {
    const [found, line] = [/** @type {string[]} */ ([]), document.createElement("div")];
    const endLine = () => {
      if (line.innerHTML.trim()) found.push(line.outerHTML);
      line.replaceChildren();
    };
    for (const node of nodes) {
      if (!(node instanceof Element && BLOCK.test(node.nodeName))) line.append(node);
      else endLine();
      if (node.nodeName === "BR") endLine();
      else if (node.nodeName === "DIV") found.push(...blocks([...node.childNodes]));
      else if (node instanceof Element && BLOCK.test(node.nodeName)) found.push(node.outerHTML);
    }
    endLine();
    return found;
  };
  return blocks(safeNodes(html));
}
