// The browser's end of dashboard/downloads.py, for the Export menu, the Report page and the Library.
// A small file is the answer to its request. A large one is a job, which outlives a reload.
(() => {
  const callbacks = (window.dash_clientside ??= {});
  const KEPT = "voltleaf-export";
  const FAILED = "Voltleaf failed on this file; its terminal says why.";
  const BUSY = "One file at a time: wait for this one first.";

  const set = (id, props) => callbacks.set_props(id, props);
  const menu = () => document.querySelector("details.exports");
  let fetching = false;

  function show(title, note = "", state = "") {
    set("export-title", { children: title });
    set("export-note", { children: note });
    set("export-progress-box", { hidden: !title, className: state });
  }

  function follow(title, job) {
    if (job) sessionStorage.setItem(KEPT, JSON.stringify({ title, job }));
    else sessionStorage.removeItem(KEPT);
    set("export-job", { data: job });
  }

  async function save(response) {
    const download = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/)[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async function obtain(title, address, options) {
    fetching = true;
    follow(title, null);
    show(title, "Writing…", "busy");
    try {
      const response = await fetch(address, options);
      if (response.status === 202) {
        follow(title, (await response.json()).job);
        show(title);
      } else if (response.ok) {
        await save(response);
        show("");
      } else {
        const isReason = response.headers.get("Content-Type")?.startsWith("text/plain");
        show(title, isReason ? await response.text() : FAILED, "failed");
      }
    } catch {
      show(title, window.voltleaf.whyLost(null), "failed");
    } finally {
      fetching = false;
    }
  }

  function start(title, address, notes = "") {
    if (fetching || document.querySelector("#export-bar:is(.queued, .running)")) {
      return set("export-note", { children: BUSY });
    }
    const headers = { "Content-Type": "application/json" };
    obtain(title, address, { method: "POST", headers, body: JSON.stringify(notes) });
  }

  // The menu's links are of the view that is shown.
  function aim({ target }) {
    const link = target.closest?.("#export-menu a");
    if (link) link.search = window.voltleaf.query();
  }
  for (const name of ["pointerover", "focusin", "click"]) document.addEventListener(name, aim, true);

  function closeMenu() {
    if (menu()?.contains(document.activeElement)) menu().querySelector("summary").focus();
    menu()?.removeAttribute("open");
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    if (target.matches?.('#export-menu a[href*="/export/"], #library .downloads a')) {
      event.preventDefault();
      start(target.textContent, target.href);
    } else if (target.matches?.("#report .downloads button")) {
      const notes = document.getElementById("report-notes").value;
      start("Report", `/export/${target.value}${location.search}`, notes);
    } else if (target.id === "export-close") {
      follow("", null);
      show("");
      (menu()?.querySelector("summary") ?? document.getElementById("report-pdf"))?.focus();
    }
    if (!target.closest?.("details.exports summary")) closeMenu();
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenu());

  callbacks.exports = {
    resume() {
      const { title, job } = JSON.parse(sessionStorage.getItem(KEPT)) ?? {};
      if (job) show(title);
      return job ?? null;
    },

    finish(job) {
      const kept = JSON.parse(sessionStorage.getItem(KEPT));
      if (job && job === kept?.job) obtain(kept.title, `/export/job/${job}`);
    },

    choose(sections, both, against) {
      const query = new URLSearchParams(location.search);
      const fields = { sections: sections.join(",") || "none", both: both.length, against };
      for (const [name, value] of Object.entries(fields)) {
        if (value) query.set(name, value);
        else query.delete(name);
      }
      history.replaceState(null, "", `?${query}`.replace(/%2C|%3A/g, decodeURIComponent));
    },
  };
})();
