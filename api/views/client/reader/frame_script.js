// The only script in a message's frame. It reports the height, and hands on links and keys.

{
  const root = document.documentElement;
  const postToParent = (/** @type {Json} */ message) => parent.postMessage(message, "*");
  const MAX_MEASURES = 8;
  const SMALLEST_SCALE = 0.85;
  let [width, measures] = [0, 0];

  const reflow = () => {
    const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("body, body *")]);
    const set = (/** @type {HTMLElement} */ { style }, /** @type {Json} */ values) =>
      Object.entries(values).forEach(([name, value]) =>
        style.setProperty(name, value, "important"),
      );
    const tooWide = () => all.filter((one) => one.offsetWidth > width);
    for (const one of tooWide()) {
      const size = one.matches("table") ? "100%" : "auto";
      set(one, { width: size, "min-width": "0", "max-width": "100%", "box-sizing": "border-box" });
    }
    for (const one of document.images)
      set(one, { "max-width": "100%", "object-fit": "scale-down" });
    for (const one of all.filter((one) => one.matches("td, th, td > table, td > div"))) {
      set(one, { "min-width": "0", "max-width": "100%", "white-space": "normal" });
    }
    // Columns that still do not fit side by side go one under another.
    for (const row of tooWide().filter((one) => one.matches("tr") && one.children.length <= 3)) {
      for (const cell of row.children)
        set(/** @type {HTMLElement} */ (cell), { display: "block", width: "auto" });
    }
  };

  /** A picture that is not loaded keeps its place and its words, without a browser's broken icon. */
  const drawPlaceholders = () => {
    for (const image of [...document.images].filter((one) => !one.getAttribute("src"))) {
      const words = image.alt.trim().slice(0, 80);
      const size = `width="${words.length * 7 + (words ? 16 : 1)}" height="${words ? 24 : 1}"`;
      const text = new XMLSerializer().serializeToString(new Text(words));
      const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><text x="50%" y="50%" dy="4" text-anchor="middle" font-family="sans-serif" font-size="12" fill="#666">${text}</text></svg>`;
      const height = image.getAttribute("height") ?? "";
      image.src = `data:image/svg+xml,${encodeURIComponent(svg.toWellFormed())}`;
      image.style.setProperty(
        "height",
        /^\d+$/.test(height) ? `${height}px` : words ? "24px" : "1px",
        "important",
      );
      image.style.setProperty("object-fit", "scale-down", "important");
      if (words || +height > 16)
        Object.assign(image.style, { background: "#8881", borderRadius: "4px" });
    }
  };

  const measure = () => {
    if (!innerWidth) return;
    measures = innerWidth === width ? measures + 1 : 0;
    width = innerWidth;
    // Mail that was laid out for a wide window is scaled to fit, or reflowed if that is too small.
    root.style.zoom = "";
    if (width / root.scrollWidth < SMALLEST_SCALE) reflow();
    root.style.zoom = String(
      Math.max(SMALLEST_SCALE, Math.min(1, width / (root.scrollWidth || width))),
    );
    const overflows = root.scrollHeight > innerHeight;
    const height = overflows ? root.scrollHeight : root.getBoundingClientRect().height;
    // Before its first layout a frame measures nothing, and a frame of no height is never laid out.
    if (height) postToParent({ height: Math.ceil(height) });
  };

  addEventListener("DOMContentLoaded", drawPlaceholders);
  addEventListener("load", measure);
  addEventListener("toggle", measure, true);
  // Mail that is sized by the frame's own height would grow without end.
  const mayMeasure = () => innerWidth !== width || measures < MAX_MEASURES;
  new ResizeObserver(() => mayMeasure() && setTimeout(measure)).observe(root);
  for (const name of ["click", "auxclick"]) {
    addEventListener(name, (event) => {
      const link = /** @type {Element} */ (event.target).closest("[href]");
      if (!link || /** @type {MouseEvent} */ (event).button > 1) return;
      event.preventDefault();
      postToParent({ link: link.getAttribute("href") });
    });
  }
  addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
    if (!ctrlKey && !metaKey && !altKey && key !== "Enter") postToParent({ key });
  });
}
