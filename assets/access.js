// The browser's end of dashboard/access/login.py. Whichever script's request finds that the
// session has ended, the page says so. Its address holds the view, so a reload leads to the
// sign-in and back.
(() => {
  const element = (tag, props) => Object.assign(document.createElement(tag), props);

  function notice(status) {
    if (status !== 401 || document.getElementById("session-ended")) return;
    const dialog = element("dialog", {
      id: "session-ended",
      className: "access",
      ariaLabel: "You are signed out",
      onclose: () => dialog.remove(),
    });
    dialog.append(
      element("h1", { textContent: "You are signed out" }),
      element("p", { textContent: "The session has ended. Sign in to return to this view." }),
      element("button", { textContent: "Sign in again", onclick: () => location.reload() }),
    );
    document.body.appendChild(dialog).showModal();
  }

  const plainFetch = window.fetch;
  window.fetch = async (...asked) => {
    const response = await plainFetch(...asked);
    notice(response.status);
    return response;
  };

  const plainSend = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    this.addEventListener("load", () => notice(this.status));
    plainSend.call(this, body);
  };

  // A page never learns that a download was refused, so it asks beside it.
  document.addEventListener("click", ({ target }) => {
    if (!target.closest?.("a[download]") || !document.getElementById("sign-out")) return;
    fetch("/_dash-layout").catch(() => {});
  });

  // Browsers offer this on https and loopback only, and a team may use plain http.
  crypto.randomUUID ??= () =>
    "10000000-1000-4000-8000-100000000000".replace(/[01]/g, () =>
      (crypto.getRandomValues(new Uint8Array(1))[0] % 16).toString(16),
    );
})();
