// The only script in a message's frame. It reports the height, and hands on links and keys.

{
  const root = document.documentElement;
  const postToParent = (/** @type {Json} */ message) => parent.postMessage(message, "*");
  const MAX_MEASURES = 8;
  let [width, measures] = [0, 0];

  const measure = () => {
    if (!innerWidth) return;
    measures = innerWidth === width ? measures + 1 : 0;
    width = innerWidth;
    // Mail that was laid out for a wide window is scaled to fit.
    root.style.zoom = "";
    root.style.zoom = String(Math.max(0.45, Math.min(1, width / (root.scrollWidth || width))));
    const overflows = root.scrollHeight > innerHeight;
    const height = overflows ? root.scrollHeight : root.getBoundingClientRect().height;
    // Before its first layout a frame measures nothing, and a frame of no height is never laid out.
    if (height) postToParent({ height: Math.ceil(height) });
  };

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
