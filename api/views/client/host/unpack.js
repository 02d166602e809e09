// Unpacks the view's script, which the document holds gzipped, and runs it.

{
  const packed = Uint8Array.from(atob(document.body.dataset.script ?? ""), (c) => c.charCodeAt(0));
  delete document.body.dataset.script;
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  new Response(stream).text().then((text) => {
    document.body.append(Object.assign(document.createElement("script"), { type: "module", text }));
  });
}
