// A double click would send a form twice, and make two keys or two webhooks.
addEventListener("submit", (event) => {
  const { dataset } = event.target;
  if (dataset.sent) return event.preventDefault();
  dataset.sent = "yes";
  // The person may stop the request, or come back to this page.
  setTimeout(() => delete dataset.sent, 5000);
});

// The server gives the token while the user has no time zone. This browser's becomes theirs.
if (document.body.dataset.csrfToken) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const body = new URLSearchParams({
    csrf_token: document.body.dataset.csrfToken,
    time_zone: zone,
  });
  let isInUse = false;
  for (const type of ["pointerdown", "keydown", "input"])
    addEventListener(type, () => (isInUse = true));
  fetch("/settings/browser-time-zone", { method: "POST", body, keepalive: true }).then(
    (answer) => answer.status === 204 && zone !== "UTC" && !isInUse && location.reload(),
    () => {}, // The next page tries again.
  );
}
