// Says why a request got no answer. Dash itself leaves the old result in place without a word, so
// the page is veiled until each callback that failed has been answered again.
(() => {
  const voltleaf = (window.voltleaf ??= {});

  voltleaf.whyLost = (response) => {
    const status = response?.status;
    if (status === 401) return "You are signed out. Reload the page to sign in.";
    if (status === 403) return "The server refused the request (403). Reload the page.";
    if (status >= 400) return `The server failed to answer (${status}). Try again, or see its log.`;
    return "The server did not answer. Check that it is running, then try again.";
  };

  const failed = new Map();
  const banner = Object.assign(document.createElement("p"), { id: "lost", role: "alert" });

  function note(request, reason) {
    const { output } = JSON.parse(request.body);
    if (reason) failed.set(output, reason);
    else failed.delete(output);
    const last = [...failed.values()].at(-1);
    banner.textContent = last ? `What you see may be out of date until you reload. ${last}` : "";
    document.body.prepend(banner);
  }

  const plainFetch = window.fetch;
  window.fetch = (address, request) => {
    const sent = plainFetch(address, request);
    if (String(address).includes("_dash-update-component")) {
      sent.then(
        (response) => {
          if (!response.ok) note(request, voltleaf.whyLost(response));
          else if (failed.size) note(request, "");
        },
        () => note(request, voltleaf.whyLost(null)),
      );
    }
    return sent;
  };
})();
