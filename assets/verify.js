// The browser's end of dashboard/proving.py, for Verify and Compare. It takes the place of
// Explain's gate. From the moment that an input changes until the answer to the last change is
// drawn, the body is marked stale, and no verdict shows.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});
  const PAUSE_MS = 500;
  const UNREACHABLE = "The server did not answer. Check that it is running, then move a control.";
  const KEEPS_VERDICTS = new Set(
    "refresh start save focus finding node place axis hold zoom spread find listed".split(" "),
  );

  const set = (id, props) => callbacks.set_props(id, props);
  const mark = (name, on) => (document.body.dataset[name] = on);
  const drawn = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve, 30));
      setTimeout(resolve, 1000); // a hidden tab never paints
    });

  function start(page) {
    const [stamps, waiting, fetched] = [{}, [], new Set()];
    let query = location.search.slice(1);
    let busy, pause;

    async function post(address, body) {
      const headers = { "Content-Type": "application/json" };
      const sent = fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
      const response = await sent.catch(() => null);
      return response?.ok ? response : null;
    }

    function show(answer) {
      for (const [name, { stamp, updates }] of Object.entries(answer.parts ?? {})) {
        stamps[name] = stamp;
        for (const [id, props] of updates) {
          voltleaf.controls.remember(props.children);
          if (typeof id === "string") set(id, voltleaf.prepare[id]?.(props) ?? props);
          else voltleaf.controls.update(id, props);
        }
      }
      set(`${page}-failure`, { children: answer.failure });
      set(`${page}-notice`, { children: answer.notice ?? "" });
      set(page, { className: `proving ${answer.failure ? "failed" : "ready"}` });
    }

    // A list that is drawn anew would drop the keyboard's place in it.
    function refocus(edit) {
      if (!edit || document.activeElement !== document.body) return;
      [...document.querySelectorAll("[data-edit]")].find((b) => b.dataset.edit === edit)?.focus();
    }

    async function run() {
      mark("busy", (busy = true));
      let answer;
      do {
        const edits = waiting.splice(0);
        const response = await post(`/${page}/answer`, { query, edits, stamps });
        answer = await response?.json().catch(() => null);
        if (!answer) waiting.unshift(...edits);
        const focused = document.activeElement.dataset.edit;
        // The page's own edits leave a notice standing until the user has had it.
        const own = edits.length && edits.every((edit) => edit.do === "refresh" || edit.own);
        if (answer && own) answer.notice ||= document.getElementById(`${page}-notice`).textContent;
        show(answer ?? { failure: UNREACHABLE });
        query = answer?.query ?? query;
        await drawn();
        refocus(focused);
      } while (answer && waiting.length);
      history.replaceState(null, "", `?${query}`);
      mark("stale", false);
      mark("busy", (busy = false));
      if (answer?.next) pause = setTimeout(() => voltleaf.edit({ ...answer.next, own: true }), PAUSE_MS);
      if (answer?.meanwhile && !fetched.has(answer.meanwhile)) {
        fetched.add(answer.meanwhile);
        post(answer.meanwhile, {}).then(refresh);
      }
    }

    const isSame = (a, b) => a?.do === b.do && a.index === b.index;
    const typing = () => document.body.dataset.typing === "true";
    voltleaf.isWaiting = (control) => waiting.some((edit) => isSame(edit, control));
    voltleaf.edit = (edit, { replaces = false } = {}) => {
      clearTimeout(pause);
      // Another agent has its own list, so Back must lead to the one that was not saved.
      if (["study", "agent"].includes(edit.do)) history.pushState(null, "", `?${query}`);
      if (replaces && isSame(waiting.at(-1), edit)) waiting.pop();
      waiting.push(edit);
      if (!KEEPS_VERDICTS.has(edit.do)) mark("stale", true);
      if (!busy) run();
    };

    // A field that is typed in, but not yet applied, has changed too.
    const applied = () => typing() && setTimeout(() => mark("typing", false), 150);
    const aside = document.querySelector(`#${page} aside`);
    const isField = (target) => target.type === "text" && !target.closest("#finder");
    aside.addEventListener("input", ({ target }) => isField(target) && mark("typing", true));
    aside.addEventListener("focusout", applied);
    aside.addEventListener("keydown", ({ key }) => key === "Enter" && applied());
    addEventListener("popstate", () => location.reload());
    run();
    return "proving starting";
  }

  const refresh = () => voltleaf.edit({ do: "refresh" });
  callbacks.proving = { start, done: (job) => void (job && refresh()) };
})();
