// The only script in a message's frame. It reports the height, and hands on links and keys.

{
  const root = document.documentElement;
  const tell = (/** @type {Json} */ news) => parent.postMessage(news, "*");
  let width = 0;

  const measure = () => {
    if (!(width = innerWidth)) return;
    // Mail that was laid out for a wide window is scaled to fit.
    root.style.zoom = "";
    root.style.zoom = String(Math.max(0.45, Math.min(1, width / root.scrollWidth)));
    const overflows = root.scrollHeight > innerHeight;
    tell({
      height: Math.ceil(overflows ? root.scrollHeight : root.getBoundingClientRect().height),
    });
  };

  addEventListener("load", measure);
  addEventListener("toggle", measure, true);
  // Only a new width counts: mail sized by the frame's height would otherwise grow without end.
  new ResizeObserver(() => innerWidth !== width && setTimeout(measure)).observe(root);
  for (const name of ["click", "auxclick"]) {
    addEventListener(name, (event) => {
      const link = /** @type {Element} */ (event.target).closest("[href]");
      if (!link || /** @type {MouseEvent} */ (event).button > 1) return;
      event.preventDefault();
      tell({ link: link.getAttribute("href") });
    });
  }
  addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
    if (!ctrlKey && !metaKey && !altKey && key !== "Enter") tell({ key });
  });
}
