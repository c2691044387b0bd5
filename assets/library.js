// The browser's end of dashboard/pages/library/exchange.py. Questions are asked in turn.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});

  let queue = Promise.resolve();
  let [open, stamps, shownQuery] = [0, {}, null];
  let followed = null;

  const page = () => document.getElementById("library");
  const painted = () => new Promise((resolve) => setTimeout(resolve, 30));

  // An import's answers outlast a reload, or a look at another item, as its files do.
  function formValues(query) {
    const form = query === shownQuery && page().querySelector("form");
    const values = form ? Object.fromEntries(new FormData(form)) : {};
    if (!query.startsWith("batch=")) return values;
    const all = { ...JSON.parse(sessionStorage.voltleafAnswers ?? "{}"), ...values };
    sessionStorage.voltleafAnswers = JSON.stringify(all);
    return all;
  }

  function forgetAnswers(prefix) {
    const all = Object.entries(JSON.parse(sessionStorage.voltleafAnswers ?? "{}"));
    const kept = all.filter(([name]) => !name.startsWith(prefix));
    sessionStorage.voltleafAnswers = JSON.stringify(Object.fromEntries(kept));
  }

  async function exchange(query, pressed) {
    const question = { query, ...pressed, stamps, form: formValues(query) };
    const response = await fetch("/library/answer", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...question, batch: voltleaf.uploads.batch() }),
    });
    if (!response.ok) throw response;
    const answer = await response.json();
    if (answer.leave) return location.assign(answer.leave);
    for (const [id, props] of answer.updates) callbacks.set_props(id, props);
    if (pressed.do === "remove") forgetAnswers(pressed.value);
    if (query.startsWith("batch=") && answer.query !== query) forgetAnswers("");
    if (location.search.slice(1) === query) history.replaceState(null, "", `?${answer.query}`);
    const moved = shownQuery !== answer.query;
    const redrawn = shownQuery !== null && stamps[""] !== answer.stamps[""];
    [stamps, shownQuery] = [answer.stamps, answer.query];
    await painted();
    if (moved || pressed.do) page().querySelector("main").scrollTo(0, 0);
    if (redrawn) takeFocus(answer.query);
  }

  // A new screen starts at its sentence. Coming back, as from "Delete…", returns to the link.
  function takeFocus(query) {
    const main = page().querySelector("main");
    const left = followed?.from === query ? followed.to : null;
    const link = [...main.querySelectorAll("a")].find((each) => each.search === left);
    (link ?? main.querySelector("h1"))?.focus();
  }

  function ask(pressed = {}) {
    const query = location.search.slice(1);
    page().dataset.busy = ++open > 0;
    queue = queue
      // A second click on Keep, say, finds that the first has led elsewhere.
      .then(() => location.search.slice(1) === query && exchange(query, pressed))
      .catch((response) => {
        const children = voltleaf.whyLost(response);
        callbacks.set_props("library-notice", { children, className: "fails" });
      })
      .finally(() => (page().dataset.busy = --open > 0));
  }

  function go(query) {
    if (location.search.slice(1) !== query) history.pushState(null, "", `?${query}`);
    ask();
  }

  // React notices a value only if it was set as the browser would.
  function fill(field, value) {
    Object.getOwnPropertyDescriptor(field.constructor.prototype, "value").set.call(field, value);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function changed(field) {
    field.closest("form")?.classList.add("changed");
    ask();
  }

  const inBrowser = {
    choose: () => voltleaf.uploads.choose(),
    more(button) {
      button.ariaExpanded = button.closest(".panel").classList.toggle("all-options");
    },
    voltages(button) {
      const signals = button.closest(".stack").querySelector(".signals");
      for (const field of signals.querySelectorAll("[name$=-kind]")) fill(field, "voltage");
      for (const field of signals.querySelectorAll("[name$=-unit]")) fill(field, "p.u.");
      changed(button);
    },
  };

  document.addEventListener("click", (event) => {
    const target = event.target.closest?.("#library [data-do], #library a[href^='/library?']");
    if (!target || (target.href && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
    event.preventDefault();
    if (target.href) {
      if (followed?.from !== target.search.slice(1)) followed = { from: shownQuery, to: target.search };
      return go(target.search.slice(1));
    }
    const { do: what, value = "" } = target.dataset;
    if (what in inBrowser) inBrowser[what](target);
    else ask({ do: what, value });
  });
  document.addEventListener("change", ({ target }) => page()?.contains(target) && changed(target));
  document.addEventListener("submit", (event) => {
    if (page()?.contains(event.target)) event.preventDefault();
  });
  window.addEventListener("pageshow", (event) => event.persisted && page() && ask());
  window.addEventListener("popstate", () => page() && ask());

  voltleaf.library = { go };
  callbacks.library = {
    finished(job) {
      if (job && job === stamps.job) ask();
    },
    start() {
      [stamps, shownQuery] = [{}, null];
      voltleaf.uploads.showRefusals();
      ask();
      return "";
    },
  };
})();
